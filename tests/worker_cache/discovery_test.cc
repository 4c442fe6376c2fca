#include "worker_cache/cluster/discovery.h"

#include <cstdlib>
#include <map>

#include "absl/strings/str_join.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

// The tasks, or the error.
std::string Discover(const std::map<std::string, std::string>& environment) {
  for (const auto& [name, value] : environment)
    setenv(name.c_str(), value.c_str(), 1);
  const absl::StatusOr<Discovered> found = DiscoverCluster();
  for (const auto& [name, value] : environment) unsetenv(name.c_str());
  if (!found.ok()) return std::string(found.status().message());
  return absl::StrJoin(found->cluster.tasks(), " ",
                       [](std::string* out, const ClusterSpec::Task& task) {
                         absl::StrAppend(out, task.name, "=",
                                         task.address.ToString());
                       });
}

TEST(Discovery, TakesTheFirstVariableThatNamesAWorker) {
  std::map<std::string, std::string> environment = {
      {"FARHAND_WORKERS", " grpc://a:1 , "},
      {"TF_CONFIG", R"({"cluster": {"worker": ["b"]}})"},
      {"SLURM_JOB_NODELIST", "c"},
      {"FARHAND_PORT", "3"}};
  EXPECT_EQ(Discover(environment), "/job:worker/task:0=a:1");
  environment["FARHAND_WORKERS"] = " , ";
  EXPECT_EQ(Discover(environment), "/job:worker/task:0=b:7070");
  environment["TF_CONFIG"] = "{}";
  EXPECT_EQ(Discover(environment), "/job:worker/task:0=c:3");
  EXPECT_ERROR(DiscoverCluster(), Code::kNotFound, "FARHAND_WORKERS");
}

TEST(Discovery, TfConfigGivesEveryJobButNotTheChiefItself) {
  EXPECT_EQ(
      Discover(
          {{"TF_CONFIG",
            R"({"cluster": {"chief": ["c:1"], "ps": {"3": "p:1"}, "worker": ["w:1"]},
                                        "task": {"type": "chief", "index": 0}})"}}),
      "/job:worker/task:0=w:1 /job:ps/task:3=p:1");
}

std::string DiscoverAs(const std::string& task, const std::string& jobs) {
  return Discover({{"TF_CONFIG", absl::StrCat(R"({"task": )", task,
                                              R"(, "cluster": )", jobs, "}")}});
}

TEST(Discovery, TfConfigTakesAnIndexInEachFormThatTensorFlowDoes) {
  const auto with_index = [](const std::string& index) {
    return DiscoverAs(R"({"type": "ps", "index": )" + index + "}",
                      R"({"ps": ["a:1", "b:1"]})");
  };
  for (const char* one : {"1", "1.0", R"("1")", R"(" 01 ")"})
    EXPECT_EQ(with_index(one), "/job:ps/task:0=a:1") << one;
  EXPECT_EQ(with_index("null"), "/job:ps/task:1=b:1");
  for (const char* bad :
       {R"("one")", R"("")", "-1", "0.5", "4294967296", "[1]"})
    EXPECT_THAT(with_index(bad), testing::HasSubstr("index")) << bad;
}

TEST(Discovery, TfConfigsChiefAndEvaluatorDoNotDialEachOther) {
  for (const char* jobs :
       {R"({"chief": ["c:1"], "worker": ["w:1"]})",
        R"({"master": ["c:1"], "worker": ["w:1"]})",
        R"({"chief": ["c:1"], "evaluator": ["e:1"], "worker": ["w:1"]})"}) {
    for (const char* task : {R"({"type": "evaluator", "index": 0})",
                             R"({"type": "chief"})", R"({"type": "Chief"})"})
      EXPECT_EQ(DiscoverAs(task, jobs), "/job:worker/task:0=w:1")
          << task << jobs;
  }
}

TEST(Discovery, TfConfigsWorkerDialsTheChiefButNotTheEvaluator) {
  EXPECT_EQ(
      DiscoverAs(
          R"({"type": "worker", "index": "0"})",
          R"({"chief": ["c:1"], "evaluator": ["e:1"], "worker": ["w:1"]})"),
      "/job:worker/task:0=w:1 /job:chief/task:0=c:1");
}

TEST(Discovery, ExpandsSlurmsRanges) {
  EXPECT_THAT(*ExpandHostList("gpu[08-10,7],login, r[1-2]n[9-10].x,"),
              testing::ElementsAre("gpu08", "gpu09", "gpu10", "gpu7", "login",
                                   "r1n9.x", "r1n10.x", "r2n9.x", "r2n10.x"));
}

TEST(Discovery, QuotesTheEntryAtFault) {
  for (const auto& [name, value, part] :
       std::vector<std::array<std::string, 3>>{
           {"FARHAND_WORKERS", "a:1;b:2", "\"a:1;b:2\""},
           {"TF_CONFIG", "{'cluster': 1}", "expected a JSON object"},
           {"TF_CONFIG", R"({"cluster": ["a"]})", "must be an object"},
           {"TF_CONFIG", R"({"cluster": {"worker": "a:1"}})", "a:1"},
           {"TF_CONFIG", R"({"cluster": {"worker": [7070]}})", "\"7070\""},
           {"TF_CONFIG", R"({"cluster": {"worker": ["a:b"]}})", "\"a:b\""},
           {"SLURM_JOB_NODELIST", "a,gpu[1-", "\"gpu[1-\""},
           {"SLURM_JOB_NODELIST", "gpu[3-1]", "bad range \"3-1\""},
           {"SLURM_JOB_NODELIST", "gpu1]", "\"gpu1]\""},
           {"SLURM_JOB_NODELIST", "gpu[0-4000000000]", "over 65536"},
           {"SLURM_JOB_NODELIST", "a[1-999]b[1-999]", "over 65536"}}) {
    EXPECT_THAT(
        Discover({{name, value}}),
        testing::AllOf(testing::StartsWith(name), testing::HasSubstr(part)));
  }
  EXPECT_THAT(Discover({{"SLURM_NODELIST", "a"}, {"FARHAND_PORT", "x"}}),
              testing::HasSubstr("FARHAND_PORT is \"x\""));
}

}  // namespace
}  // namespace farhand::internal
