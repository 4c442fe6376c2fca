#include "worker_cache/cluster/cluster_spec.h"

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(Address, TakesNamesAndBothIpFamilies) {
  for (const auto& [text, canonical] : std::map<std::string, std::string>{
           {"gpu-1.example:80", "gpu-1.example:80"},
           {" GRPC://Gpu_1 ", "gpu_1:7070"},
           {"127.0.0.1:65535", "127.0.0.1:65535"},
           {"[::1]:1", "[::1]:1"},
           {"[2001:DB8::2]", "[2001:db8::2]:7070"}}) {
    ASSERT_OK_AND_ASSIGN(const Address address, Address::Parse(text));
    EXPECT_EQ(address.ToString(), canonical);
  }
}

TEST(Address, RefusesTheRestAndQuotesIt) {
  for (const std::string text :
       {"", ":80", "a:", "a:0", "a:65536", "a:+1", "a:8o", "a b:1",
        "http://a:1", "unix:/tmp/x", "256.1.1.1:1", "1.2.3:1", "[::1:80",
        "[x]:1", "[::1]80", "a:1/path"}) {
    EXPECT_ERROR(Address::Parse(text), Code::kInvalidArgument,
                 "bad address \"" + text + "\"");
  }
  EXPECT_ERROR(Address::Parse("::1"), Code::kInvalidArgument, "needs brackets");
}

TEST(Address, KnowsLoopback) {
  for (const char* text : {"127.0.0.9:0", "[::1]:0", "localhost:0"})
    EXPECT_TRUE(Address::ParseForListening(text)->IsLoopback());
  for (const char* text : {"0.0.0.0:0", "[::]:0", "127.example:0"})
    EXPECT_FALSE(Address::ParseForListening(text)->IsLoopback());
}

TEST(Address, ListsAreSplitAsPeopleTypeThem) {
  EXPECT_THAT(SplitAddressList(" a:1, b:2 c:3,\r\n"),
              testing::ElementsAre("a:1", "b:2", "c:3"));
}

TEST(ClusterSpec, NamesSparseTasksOfSeveralJobs) {
  ASSERT_OK_AND_ASSIGN(
      const ClusterSpec spec,
      ClusterSpec::FromJobs(
          {{"PS", {{7, "a:1"}, {2, "[::1]:2"}}}, {"worker", {{0, "b:3"}}}}));
  std::vector<std::string> tasks;
  for (const ClusterSpec::Task& task : spec.tasks())
    tasks.push_back(task.name + " " + task.address.ToString());
  EXPECT_THAT(tasks, testing::ElementsAre("/job:ps/task:2 [::1]:2",
                                          "/job:ps/task:7 a:1",
                                          "/job:worker/task:0 b:3"));
}

TEST(ClusterSpec, NamesTheEntryThatItRefuses) {
  EXPECT_ERROR(ClusterSpec::FromJobs({{"a", {}}, {"A", {}}}),
               Code::kInvalidArgument, "\"A\" is listed twice");
  EXPECT_ERROR(ClusterSpec::FromJobs({{"a/b", {}}}), Code::kInvalidArgument,
               "bad job name \"a/b\"");
  EXPECT_ERROR(ClusterSpec::FromJobs({{"a", {{-1, "h:1"}}}}),
               Code::kInvalidArgument, "/job:a/task:-1");
  EXPECT_ERROR(ClusterSpec::FromAddresses({"h:1", "h:x"}),
               Code::kInvalidArgument, "/job:worker/task:1", "\"h:x\"");
}

}  // namespace
}  // namespace farhand::internal
