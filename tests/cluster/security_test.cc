// Tokens and TLS.

#include <cstdlib>
#include <string>
#include <vector>

#include "proto/worker.pb.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"
#include "tests/support/recorder.h"
#include "tools/self_signed.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kToken = "open sesame";

class SecurityTest : public testing::Test {
 protected:
  // Small and large tensors go from worker to worker, not through the client.
  static void ExpectDirectTransfers(const Cluster& cluster) {
    for (const int64_t bytes : {kKiB, kMiB}) {
      const HostTensor host = RandomBits(DType::kUInt8, {bytes}, 1);
      const Tensor uploaded = cluster.session().Upload(host, cluster.device(0));
      EXPECT_TRUE(Same(uploaded.To(cluster.device(1)).Fetch(kPatience), host));
    }
    EXPECT_EQ(cluster.stats(1).bytes_from_peers, kKiB + kMiB);
  }

  static absl::Status Try(const std::string& address, ConnectOptions options) {
    options.timeout = kShortLease / 2;
    return Connect({address}, options).status();
  }

  // As a Windows editor would save it.
  const std::string token_file_ =
      TestFile("token", std::string("\xEF\xBB\xBF ") + kToken + "\r\n");
  const std::string token_flag_ = "--token_file=" + token_file_;
  const std::unique_ptr<SelfSigned> ours_ = SelfSigned::Create().value();
  const std::unique_ptr<SelfSigned> theirs_ = SelfSigned::Create().value();
  const std::string cert_flag_ = "--tls_cert=" + ours_->cert();
  const std::string key_flag_ = "--tls_key=" + ours_->key();
};

TEST_F(SecurityTest, EveryMethodOfTheWorkerNeedsTheToken) {
  const Cluster cluster(std::vector(2, WorkerSpec{{token_flag_}}),
                        {.token = kToken});
  ExpectDirectTransfers(cluster);
  GrpcWorkerEnv env;
  for (const std::string token : {"", "open", "open sesame!"}) {
    const auto worker =
        GrpcWorkerCache(env, {}, {.channels = {.credentials = {token}}})
            .GetWorkerAt(*Address::Parse(cluster.address(0)), 0);
    const auto call = [&]<typename Request, typename Response>(
                          SinkPtr<Request> (WorkerInterface::*method)(
                              SinkPtr<Response>, absl::Time)) {
      const auto responses = Recorder<Response>::New();
      ((*worker).*method)(responses, Soon())->Send({});
      return responses->Next().status();
    };
    const std::vector<absl::Status> refusals = {
        Connect({cluster.address(0)}, {.token = token}).status(),
        call(&WorkerInterface::Run),
        call(&WorkerInterface::Push),
        call(&WorkerInterface::Write),
        call(&WorkerInterface::Read),
        call(&WorkerInterface::Inspect)};
    ASSERT_EQ(std::ssize(refusals),
              v1::Hello::descriptor()->file()->service(0)->method_count());
    for (const absl::Status& refusal : refusals) {
      EXPECT_ERROR(refusal, Code::kUnauthenticated, cluster.address(0),
                   token.empty() ? "needs a token" : "token is wrong");
      EXPECT_THAT(refusal.message(), Not(HasSubstr("open")));
    }
  }
}

TEST_F(SecurityTest, APeerWithoutTheTokenIsRefusedSoTheClientRelays) {
  const Cluster cluster({WorkerSpec(), {{token_flag_}}},
                        {.token_file = token_file_});
  EXPECT_OK(cluster.Ones(kMiB, 0).To(cluster.device(1)).Wait(kPatience));
  EXPECT_EQ(cluster.stats(1).bytes_from_peers, 0);
}

TEST_F(SecurityTest, WithTlsAndATokenPeersTrustWhatTheClientDoes) {
  const Cluster cluster(
      std::vector(2, WorkerSpec{{token_flag_, cert_flag_, key_flag_}}),
      {.token = kToken, .tls_ca = ours_->cert()});
  ExpectDirectTransfers(cluster);
  const std::string& address = cluster.address(0);
  EXPECT_ERROR(Try(address, {.token = kToken}), Code::kUnavailable,
               "FARHAND_TLS_CA");
  EXPECT_ERROR(Connect({address}, {.tls_ca = ours_->cert()}),
               Code::kUnauthenticated, "needs a token");
  EXPECT_ERROR(Connect({address}, {.token = kToken, .tls_ca = theirs_->cert()}),
               Code::kUnauthenticated, "not signed by tls_ca");
  EXPECT_ERROR(
      Connect({"[::ffff:127.0.0.1]" + address.substr(address.find(':'))},
              {.token = kToken, .tls_ca = ours_->cert()}),
      Code::kUnauthenticated, "another host");
}

TEST_F(SecurityTest, MutualTlsNeedsACertificateThatTheAuthoritySigned) {
  const Cluster cluster(std::vector(2, WorkerSpec{ours_->WorkerFlags()}),
                        ours_->ClientOptions());
  ExpectDirectTransfers(cluster);
  ConnectOptions stranger = theirs_->ClientOptions();
  stranger.tls_ca = ours_->cert();
  for (const ConnectOptions& options : {stranger, {.tls_ca = ours_->cert()}})
    EXPECT_ERROR(Try(cluster.address(0), options), Code::kUnavailable,
                 "client certificate");
}

TEST_F(SecurityTest, TheEnvironmentFillsInWhatOptionsLeaveOut) {
  std::vector<std::string> flags = ours_->WorkerFlags();
  flags.push_back(token_flag_);
  ConnectOptions options = ours_->ClientOptions();
  options.token = kToken;
  const Cluster cluster({{flags}}, options);
  const std::vector<std::string> status = {
      "/usr/bin/env", "FARHAND_WORKERS=" + cluster.address(0),
      "FARHAND_TLS_CA=" + ours_->cert(), "FARHAND_TLS_CERT=" + ours_->cert(),
      "FARHAND_TLS_KEY=" + ours_->key()};
  const auto expect = [&](const std::vector<std::string>& more, int exit_status,
                          const std::string& part) {
    std::vector<std::string> command = status;
    command.insert(command.end(), more.begin(), more.end());
    command.emplace_back("status");
    ExpectRun(command, exit_status, {part});
  };
  expect({"FARHAND_TOKEN=open sesame\n", "tools/farhand"}, 0, "1 session,");
  expect({"FARHAND_TOKEN_FILE=" + token_file_, "tools/farhand"}, 0,
         "1 session,");
  expect({"FARHAND_TOKEN=no", "tools/farhand"}, 1, "token is wrong");
  expect({"FARHAND_TOKEN=no", "tools/farhand", token_flag_}, 0, "1 session,");
}

TEST_F(SecurityTest, OffLoopbackAWorkerNeedsTlsAndAWayToKnowItsCallers) {
  // No interface has this address, so a worker that gets past the rule stops at
  // the next step.
  const auto expect = [](std::vector<std::string> flags,
                         const std::string& part) {
    flags.insert(flags.begin(), {kWorkerProgram, "--listen=192.0.2.1:7070"});
    ExpectRun(flags, 1, {part});
  };
  expect({}, "needs TLS");
  expect({token_flag_}, "needs TLS");
  expect({cert_flag_, key_flag_}, "add --token_file or --tls_ca");
  expect({cert_flag_, key_flag_, token_flag_}, "bind");
  expect(ours_->WorkerFlags(), "bind");
  expect({"--insecure"}, "bind");
  expect({"--insecure", "--tls_ca=" + ours_->cert()},
         "--tls_ca needs --tls_cert");
}

TEST_F(SecurityTest, ABadFileIsNamedAndNoSecretIsQuoted) {
  const auto expect = [](const ConnectOptions& options,
                         const std::vector<std::string>& parts) {
    const absl::Status status = Try(ReservedPort().address(), options);
    EXPECT_TRUE(IsError(status, Code::kInvalidArgument, parts));
    EXPECT_THAT(status.message(), Not(HasSubstr("sesame")));
  };
  expect({.token_file = "absent"}, {"token_file \"absent\"", "No such file"});
  expect({.token_file = TestFile("blank", " \n")}, {"blank", "empty"});
  expect({.token_file = "/dev/zero"}, {"over 1.0 MiB"});
  expect({.token = "open\nsesame"}, {"one line"});
  expect({.tls_ca = token_file_}, {"tls_ca", "no certificate"});
  expect({.tls_cert = ours_->cert()}, {"together"});
  expect({.tls_cert = ours_->cert(), .tls_key = ours_->key()},
         {"needs tls_ca"});
  expect({.tls_cert = ours_->cert(), .tls_key = ours_->cert()},
         {"no unencrypted private key"});
  expect({.tls_cert = ours_->cert(), .tls_key = theirs_->key()},
         {"not the key of tls_cert"});
}

}  // namespace
}  // namespace farhand::internal
