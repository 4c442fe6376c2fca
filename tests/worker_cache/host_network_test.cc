// How workers and clients use the host's name service and listening sockets.

#include <sys/resource.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/str_cat.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"
#include "tests/worker_cache/fake_libc.h"
#include "worker/server/server.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// This range is reserved for documentation, so no interface should have it. It
// is only ever bound, never dialled.
constexpr const char* kForeignIp = "203.0.113.9";

std::unique_ptr<Server> Serve(const std::string& listen,
                              const WorkerOptions& worker = {}) {
  return Server::Start({.listen = listen, .worker = worker}).value();
}

std::string At(const std::string& host, const Server& server) {
  return absl::StrCat(host, ":", Address::Parse(server.address())->port);
}

// One worker, as a client's transport sees it.
class Caller {
 public:
  explicit Caller(const std::string& address, ChannelOptions options = {})
      : worker_(NewGrpcRemoteWorker(address, *Address::Parse(address),
                                    std::move(options), env_.queues()[0],
                                    env_.callbacks())) {}

  // Describe() tries again until the deadline.
  absl::StatusOr<v1::DescribeResponse> Describe(absl::Time deadline = Soon()) {
    const auto answer = std::make_shared<Future<v1::DescribeResponse>>();
    worker_->Describe(deadline,
                      [answer](auto got) { answer->Resolve(std::move(got)); });
    answer->Wait().IgnoreError();
    return answer->result();
  }

  // A single call, which stays open if it gets through.
  struct OpenCall {
    SinkPtr<v1::RunRequest> requests;
    std::shared_ptr<Completion> ended;
  };
  OpenCall Run(absl::Time deadline = absl::InfiniteFuture()) {
    const auto ended = std::make_shared<Completion>();
    return {worker_->Run(
                MakeSink<v1::RunResponse>([](const auto&) {},
                                          [ended](absl::Status status) {
                                            ended->Finish(std::move(status));
                                          }),
                deadline),
            ended};
  }

 private:
  GrpcWorkerEnv env_{1, 1};
  const std::shared_ptr<WorkerInterface> worker_;
};

// Collects what is logged while it exists.
class LogRecorder final : public absl::LogSink {
 public:
  LogRecorder() { absl::AddLogSink(this); }
  ~LogRecorder() override { absl::RemoveLogSink(this); }

  void Send(const absl::LogEntry& entry) override {
    MutexLock lock(mu_);
    lines_.emplace_back(entry.text_message());
  }
  std::vector<std::string> lines() {
    MutexLock lock(mu_);
    return lines_;
  }

 private:
  Mutex mu_;
  std::vector<std::string> lines_ ABSL_GUARDED_BY(mu_);
};

TEST(HostNames, WorkersClientsAndPeersAllAskTheSystem) {
  SetHost("one.local", {"127.0.0.1"});
  SetHost("two.local", {"127.0.0.2"});
  ASSERT_OK_AND_ASSIGN(const auto one, Server::Start({.listen = "one.local:0",
                                                      .insecure = true}));
  ASSERT_OK_AND_ASSIGN(const auto two, Server::Start({.listen = "two.local:0",
                                                      .insecure = true}));
  EXPECT_THAT(one->address(), testing::StartsWith("one.local:"));
  ASSERT_OK_AND_ASSIGN(
      const Session session,
      Connect({one->address(), two->address()}, WithoutCredentials()));
  const Tensor source =
      session.Fill({4}, 1, DType::kFloat32, *session.FindDevice("/task:0"));
  ASSERT_OK(source.To(*session.FindDevice("/task:1")).Wait());
  EXPECT_EQ(session.Stats(kPatience)[1].bytes_from_peers, 16);
}

TEST(HostNames, EachAddressOfANameIsTried) {
  const auto server = Serve("127.0.0.1:0");
  SetHost("many.local", {"::1", "127.0.0.3", "127.0.0.1"});
  EXPECT_OK(Caller(At("many.local", *server)).Describe());
}

TEST(HostNames, AnUnknownNameIsUnavailableUntilItAppears) {
  const auto server = Serve("127.0.0.1:0");
  SetHost("late.local", {});
  Caller caller(At("late.local", *server));
  EXPECT_ERROR(caller.Run().ended->Wait(Soon()), Code::kUnavailable,
               "cannot resolve \"late.local\"");
  SetHost("late.local", {"127.0.0.1"});
  EXPECT_OK(caller.Describe());
}

TEST(HostNames, AWorkerThatMovesIsFoundAgain) {
  auto server = Serve("127.0.0.1:0");
  SetHost("moving.local", {"127.0.0.1"});
  Caller caller(At("moving.local", *server));
  ASSERT_OK(caller.Describe());
  server = Serve(At("127.0.0.2", *server));
  SetHost("moving.local", {"127.0.0.2"});
  EXPECT_OK(caller.Describe());
}

TEST(HostNames, ALookupThatHangsDelaysNothingElse) {
  const auto server = Serve("127.0.0.1:0");
  const auto gate = std::make_shared<Completion>();
  SetHost("slow.local", {"127.0.0.1"}, gate);
  SetHost("quick.local", {"127.0.0.1"});
  const std::string slow = At("slow.local", *server);

  Caller patient(slow, {.lease = absl::Hours(1)});
  EXPECT_ERROR(patient.Run(absl::Now() + kMoment).ended->Wait(Soon()),
               Code::kDeadlineExceeded, "slow.local");
  const Caller::OpenCall cancelled = patient.Run();
  cancelled.requests->Close(absl::CancelledError("never mind"));
  EXPECT_ERROR(cancelled.ended->Wait(Soon()), Code::kCancelled, "never mind");
  const Caller::OpenCall orphan = Caller(slow, {.lease = absl::Hours(1)}).Run();
  EXPECT_ERROR(orphan.ended->Wait(Soon()), Code::kCancelled, "shutting down");
  Caller hasty(slow, {.lease = kMoment});
  EXPECT_ERROR(hasty.Run().ended->Wait(Soon()), Code::kUnavailable,
               "slow.local");
  EXPECT_OK(Caller(At("quick.local", *server)).Describe());
  EXPECT_TRUE(Eventually([] { return LookupsOf("slow.local") == 1; }));

  gate->Finish();
  EXPECT_OK(patient.Describe());
}

TEST(HostNames, TheCertificateMustBeForTheNameNotForItsAddress) {
  const std::string openssl = FARHAND_BUILD_PREFIX "/bin/openssl";
  const std::string cert = testing::TempDir() + "cert.pem";
  const std::string key = testing::TempDir() + "key.pem";
  ExpectRun({openssl, "req", "-x509", "-newkey", "ec", "-pkeyopt",
             "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test",
             "-addext", "subjectAltName=DNS:right.local,IP:127.0.0.1",
             "-keyout", key, "-out", cert},
            0, {});
  ASSERT_OK_AND_ASSIGN(
      const Credentials credentials,
      Credentials::Load({.tls_ca = cert, .tls_cert = cert, .tls_key = key}));
  const auto server = Serve("127.0.0.1:0", {.credentials = credentials});
  SetHost("right.local", {"127.0.0.1"});
  SetHost("wrong.local", {"127.0.0.1"});
  const ChannelOptions tls = {.credentials = credentials};
  EXPECT_OK(Caller(At("right.local", *server), tls).Describe());
  EXPECT_ERROR(Caller(At("wrong.local", *server), tls).Describe(),
               Code::kUnauthenticated, "wrong.local");
}

TEST(HostNames, ASlurmNodeWhoseNameDoesNotResolveIsAtItsNodeAddr) {
  const std::string scontrol = TestFile("scontrol", R"(#!/bin/sh
[ "$*" = '--oneliner show node GPU[1-3]' ] || exit 1
echo 'NodeName=GPU1 Arch=x86_64 NodeAddr=127.0.0.2 Reason=NodeAddr=x NodeAddr=x'
echo 'NodeName=GPU2 NodeAddr=gpu2-ib NodeHostName=other'
echo 'NodeName=GPU3 NodeAddr=127.0.0.3'
)");
  std::filesystem::permissions(scontrol, std::filesystem::perms::owner_all);
  SetHost("gpu2-ib", {"127.0.0.2"});
  SetHost("gpu3", {"127.0.0.2"});
  setenv("PATH", testing::TempDir().c_str(), 1);
  setenv("SLURM_JOB_NODELIST", "GPU[1-3]", 1);
  const auto server = Serve("127.0.0.2:0");
  for (const char* node : {"gpu1", "gpu2", "gpu3"})
    EXPECT_OK(Caller(At(node, *server)).Describe()) << node;
  Caller stranger(At("gpu4", *server));
  EXPECT_ERROR(stranger.Run().ended->Wait(Soon()), Code::kUnavailable,
               "cannot resolve \"gpu4\"");
  unsetenv("SLURM_JOB_NODELIST");
}

TEST(Listening, AWorkerServesEachAddressOfItsNameAndWarnsOfTheRest) {
  SetHost("split.local", {kForeignIp, "127.0.0.1", "127.0.0.2", "127.0.0.1"});
  LogRecorder log;
  ASSERT_OK_AND_ASSIGN(const auto server,
                       Server::Start({.listen = "split.local:0",
                                      .metrics_listen = "split.local:0",
                                      .insecure = true}));
  EXPECT_OK(Caller(At("127.0.0.1", *server)).Describe());
  EXPECT_OK(Caller(At("127.0.0.2", *server)).Describe());
  EXPECT_THAT(server->metrics_address(), testing::StartsWith("split.local:"));
  EXPECT_THAT(log.lines(), testing::Contains(AllOf(
                               HasSubstr("--listen"), HasSubstr("split.local"),
                               HasSubstr(kForeignIp),
                               HasSubstr(std::strerror(EADDRNOTAVAIL)))));
  EXPECT_THAT(log.lines(),
              testing::Contains(AllOf(HasSubstr("--metrics_listen"),
                                      HasSubstr("127.0.0.2"))));
}

TEST(Listening, FailsIfNoAddressIsOursOrOneIsInUse) {
  const auto start = [](const std::string& listen) {
    return Server::Start({.listen = listen, .insecure = true});
  };
  SetHost("foreign.local", {kForeignIp});
  EXPECT_ERROR(start("foreign.local:0"), Code::kUnavailable, kForeignIp);
  EXPECT_ERROR(start("unknown.local:0"), Code::kInvalidArgument,
               "unknown.local");
  const auto first = Serve("127.0.0.2:0");
  SetHost("taken.local", {"127.0.0.1", "127.0.0.2"});
  EXPECT_ERROR(start(At("taken.local", *first)), Code::kUnavailable,
               "address in use");
}

TEST(Listening, AWorkerAcceptsAgainAfterAnyError) {
  for (const int error : {EMFILE, ENFILE, ENOBUFS, ENOMEM, EPROTO, EPERM}) {
    const auto server = Serve("127.0.0.1:0");
    Caller caller(server->address());
    FailAccepts(error);
    caller.Run();
    EXPECT_TRUE(Eventually([] { return FailedAccepts() > 0; }));
    FailAccepts(0);
    ASSERT_OK(caller.Describe()) << std::strerror(error);
  }
}

TEST(Listening, AWorkerServesAgainOnceItHasFileDescriptors) {
#ifdef FARHAND_ASAN
  GTEST_SKIP() << "UBSan opens a pipe to check an object's type, and takes a "
                  "failure to do so for a bad object";
#endif
  const Cluster cluster(1);
  rlimit usual = {};
  ASSERT_EQ(prlimit(cluster.pid(0), RLIMIT_NOFILE, nullptr, &usual), 0);
  const rlimit exhausted = {3, usual.rlim_max};
  ASSERT_EQ(prlimit(cluster.pid(0), RLIMIT_NOFILE, &exhausted, nullptr), 0);
  Caller caller(cluster.address(0));
  EXPECT_FALSE(caller.Describe(absl::Now() + 10 * kMoment).ok());
  EXPECT_OK(cluster.Ones(16, 0).Wait());

  ASSERT_EQ(prlimit(cluster.pid(0), RLIMIT_NOFILE, &usual, nullptr), 0);
  EXPECT_OK(caller.Describe());
  const Session later = cluster.NewSession();
  EXPECT_OK(later.Fill({4}, 1, DType::kFloat32, later.devices()[0]).Wait());
}

}  // namespace
}  // namespace farhand::internal
