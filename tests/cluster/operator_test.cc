// What operators see: status, metrics, health and reflection.

#include <unistd.h>

#include <string>

#include "absl/strings/strip.h"
#include "google/protobuf/descriptor.pb.h"
#include "proto/protocol.h"
#include "proto/reflection.pb.h"
#include "tests/support/cluster.h"
#include "tests/support/plain_call.h"
#include "tests/support/programs.h"
#include "tests/support/recorder.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {
namespace {

std::vector<std::string> StatusCommand(const Cluster& cluster,
                                       const std::string& flag) {
  std::string workers = "--workers=";
  for (int i = 0; i < cluster.size(); ++i) workers += cluster.address(i) + ",";
  return {"tools/farhand", "status", workers, flag};
}

TEST(Status, ShowsWhatEachSessionHoldsAndWaitsFor) {
  const Cluster cluster(2, {"--memory_limit=1GiB"});
  const Tensor held = cluster.Ones(3 * kMiB, 1);
  const Tensor view = Reshape(held, {2, -1});
  const Tensor stuck = -cluster.Endless(0).To(cluster.device(1));
  for (const int worker : {0, 1})
    ASSERT_OK(cluster.Ones(4, worker).Wait(kPatience));
  ExpectRun(StatusCommand(cluster, "--nojson"), 0,
            {cluster.address(1) + "  up", "CPU:0: 3.0 MiB of 1.0 GiB in use",
             absl::StrCat("pid ", getpid()), " handles, 3.0 MiB, 2 unfinished",
             "on CPU:0, 3.0 MiB", "5:0 (sum on CPU:0) is running",
             "the send of 5:0 to /job:worker/task:1 waits for 5:0",
             "6:0 (float32()) waits for data from /job:worker/task:0",
             "7:0 (negative on CPU:0) waits for 6:0"});
  ExpectRun(StatusCommand(cluster, "--json"), 0,
            {R"("memory_limit":1073741824)", R"("bytes":3145728)",
             R"("7:0 (negative on CPU:0) waits for 6:0")"});
}

TEST(Status, ADeadOrFrozenWorkerIsARow) {
  Cluster cluster(3);
  cluster.Kill(0);
  cluster.Freeze(1);
  ExpectRun(
      StatusCommand(cluster, "--timeout=" + absl::FormatDuration(kShortLease)),
      1,
      {cluster.address(0) + "  DOWN  connection refused",
       cluster.address(1) + "  DOWN  no answer within",
       cluster.address(2) + "  up"});
  ExpectRun({"tools/farhand", "status"}, 1, {"FARHAND_WORKERS"});
}

TEST(Status, AClientsTextStaysText) {
  const Cluster cluster(1);
  GrpcWorkerEnv env;
  const auto responses = Recorder<v1::RunResponse>::New();
  v1::RunRequest request;
  request.mutable_hello()->set_max_version(kMaxProtocolVersion);
  request.mutable_hello()->set_client("a\n\x1b[2J\"\xff%s");
  GrpcWorkerCache(env, {}, {})
      .GetWorkerAt(*Address::Parse(cluster.address(0)), 0)
      ->Run(responses, Soon())
      ->Send(request);
  ASSERT_OK(responses->Next());
  ExpectRun(StatusCommand(cluster, "--nojson"), 0, {R"(a\x0a\x1b[2J"\xff%s)"});
  ExpectRun(StatusCommand(cluster, "--json"), 0,
            {R"(a\\x0a\\x1b[2J\"\\xff%s)"});
}

TEST(Metrics, CountOpsMemoryBytesAndErrors) {
  const Cluster cluster(
      1, {"--metrics_listen=127.0.0.1:0", "--memory_limit=1MiB"});
  ASSERT_OK_AND_ASSIGN(const std::string line,
                       cluster.process(0).ReadLine(Soon()));
  const std::string address(absl::StripPrefix(line, "metrics on "));
  const Tensor held = cluster.Ones(400, 0);
  ASSERT_OK(held.Fetch(kPatience));
  EXPECT_FALSE(Sum(cluster.Ones(2 * kMiB, 0)).Wait(kPatience).ok());
  ASSERT_OK(cluster.stats(0).status);
  ExpectRun(
      {"../conda/python", "-c",
       "import http.client, sys; c = http.client.HTTPConnection(sys.argv[1]);"
       "c.request('GET', '/metrics'); print(c.getresponse().read().decode())",
       address},
      0,
      {"\nfarhand_ops_total 1\n", "\nfarhand_op_duration_seconds_count 1\n",
       "\nfarhand_handles 1\n", "\nfarhand_sessions 1\n",
       "\nfarhand_memory_used_bytes{device=\"CPU:0\"} 400\n",
       "\nfarhand_transferred_bytes_total{path=\"to_clients\"} 400\n",
       "\nfarhand_errors_total{kind=\"op\"} 1\n"});
  ExpectRun(
      {kWorkerProgram, "--listen=127.0.0.1:0", "--metrics_listen=" + address},
      1, {"--metrics_listen", "address in use"});
}

TEST(Health, NeedsNoTokenAndTellsAWatcherWhenTheWorkerStops) {
  Cluster cluster({{{"--token_file=" + TestFile("token", "t")}}},
                  {.token = "t"});
  const std::string service = "/grpc.health.v1.Health/";
  EXPECT_EQ(
      PlainCall(cluster.address(0), service + "Check", "").Next().value_or(""),
      "\x08\x01");  // SERVING
  EXPECT_ERROR(
      PlainCall(cluster.address(0), service + "Check", "\x0a\x01x").Next(),
      Code::kNotFound);
  PlainCall watch(cluster.address(0), service + "Watch", "");
  EXPECT_EQ(watch.Next().value_or(""), "\x08\x01");
  cluster.Stop(0);
  EXPECT_EQ(watch.Next().value_or(""), "\x08\x02");  // NOT_SERVING
}

TEST(Reflection, DescribesEachServiceThatItLists) {
  namespace reflection = grpc::reflection::v1;
  const Cluster cluster(1);
  const auto ask = [&](const reflection::ServerReflectionRequest& request) {
    PlainCall call(cluster.address(0),
                   "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
                   request.SerializeAsString());
    reflection::ServerReflectionResponse response;
    EXPECT_TRUE(response.ParseFromString(call.Next().value_or("")));
    EXPECT_ERROR(call.Next(), Code::kOutOfRange);
    return response;
  };
  reflection::ServerReflectionRequest request;
  request.set_list_services("");
  const auto services = ask(request).list_services_response().service();
  EXPECT_EQ(services.size(), 3);
  for (const auto& service : services) {
    request.set_file_containing_symbol(service.name());
    google::protobuf::FileDescriptorProto file;
    ASSERT_TRUE(file.ParseFromString(
        ask(request).file_descriptor_response().file_descriptor_proto(0)));
    EXPECT_EQ(file.package() + "." + file.service(0).name(), service.name());
  }
  request.set_file_containing_symbol("nothing");
  EXPECT_EQ(ask(request).error_response().error_code(), 5);
}

}  // namespace
}  // namespace farhand::internal
