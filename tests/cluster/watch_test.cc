// farhand status --watch, and the memory of published names.

#include "tools/status/watch.h"

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/support/cluster.h"
#include "tests/support/programs.h"

namespace farhand::internal {
namespace {

using testing::HasSubstr;

std::vector<std::string> StatusOfOne(const Cluster& cluster,
                                     const std::string& flag) {
  return {"tools/farhand", "status", "--workers=" + cluster.address(0), flag};
}

WorkerStatus Up(uint64_t incarnation, uint64_t ops) {
  WorkerStatus worker = {.address = "host:1"};
  worker.report.mutable_description()->set_incarnation(incarnation);
  worker.report.mutable_stats()->set_ops_executed(ops);
  worker.report.mutable_stats()->set_bytes_to_peers(ops * kMiB);
  return worker;
}

TEST(Watch, RatesNeedTwoReportsOfOneRunOfAWorker) {
  const WorkerStatus down = {.error = absl::UnavailableError("down")};
  std::vector<WorkerStatus> workers = {Up(1, 16), Up(2, 16), Up(1, 16), down};
  AddRates({Up(1, 10), Up(1, 10), down, Up(1, 10)}, absl::Seconds(2), workers);
  EXPECT_THAT(FormatAsText({workers[0]}),
              HasSubstr("  3 ops/s; clients 0 B/s in, 0 B/s out; peers 0 B/s "
                        "in, 3.0 MiB/s out\n"));
  for (const int i : {1, 2, 3}) EXPECT_FALSE(workers[i].rates.has_value()) << i;
}

TEST(Watch, ASmallScreenShortensListsBeforeItLosesWorkers) {
  WorkerStatus worker = Up(1, 0);
  worker.report.set_names(1000);
  for (int i = 0; i < 100; ++i)
    worker.report.add_largest_names()->set_name(std::string(200, 'n'));
  const std::vector<std::string> lines =
      FitToScreen({worker, worker}, {.rows = 11, .columns = 60});
  ASSERT_EQ(lines.size(), 10);
  EXPECT_THAT(lines[5], testing::StartsWith("host:1  up"));
  EXPECT_THAT(lines[6], HasSubstr("1000 names, 0 B; the 3 largest"));
  EXPECT_EQ(lines[9].size(), 60);
  EXPECT_EQ(FitToScreen({worker, worker}, {.rows = 3}).back(),
            "... and 2 more lines");
  EXPECT_EQ(FitToScreen({worker, worker}, {}).size(), 24);
}

TEST(Watch, AnOlderWorkerGivesOnlyTheCountOfItsNames) {
  WorkerStatus worker = Up(1, 0);
  worker.report.set_names(2);
  EXPECT_THAT(FormatAsText({worker}), HasSubstr("2 names, whose sizes"));
  EXPECT_THAT(FormatAsJson({worker}).value(),
              testing::Not(HasSubstr("names_bytes")));
}

TEST(Watch, NamesShowTheirMemoryLargestFirst) {
  const Cluster cluster(1);
  const Session& session = cluster.session();
  const Tensor shared = cluster.Ones(2 * kMiB, 0);
  ASSERT_OK(session.Publish("a", cluster.Ones(9 * kMiB, 0)));
  ASSERT_OK(session.Publish("a", shared));
  ASSERT_OK(session.Publish("b\n\x1b[2J", shared));
  ASSERT_OK(session.Publish("c", cluster.Ones(3 * kMiB, 0)));
  ASSERT_OK(session.Publish("gone", cluster.Ones(8 * kMiB, 0)));
  ASSERT_OK(session.Unpublish("gone"));
  for (int i = 0; i < 200; ++i)
    ASSERT_OK(session.Publish(absl::StrCat("small", i), cluster.Ones(4, 0)));
  const std::string on = " MiB on CPU:0  ";
  ExpectRun(StatusOfOne(cluster, "--nojson"), 0,
            {absl::StrCat("  published: 203 names, 5.0 MiB; the 10 largest\n",
                          "       3.0", on, "c\n       2.0", on, "a\n",
                          "       2.0", on, "b\\x0a\\x1b[2J\n")});
  ExpectRun(StatusOfOne(cluster, "--json"), 0,
            {R"("names_bytes":5243680)", R"("name":"b\\x0a\\x1b[2J")"});
}

TEST(Watch, FollowsAWorkerDownAndUpAgainUntilCtrlC) {
  Cluster cluster(1);
  std::vector<std::string> command = StatusOfOne(cluster, "--watch");
  command.emplace_back("--interval=20ms");
  ASSERT_OK_AND_ASSIGN(const std::unique_ptr<Subprocess> watch,
                       Subprocess::Start(command));
  const auto shows = [&](const std::string& part) {
    for (const absl::Time deadline = Soon(); absl::Now() < deadline;) {
      const absl::StatusOr<std::string> line = watch->ReadLine(deadline);
      if (!line.ok()) break;
      EXPECT_FALSE(absl::StrContains(*line, '\x1b')) << "it has no terminal";
      if (absl::StrContains(*line, part)) return true;
    }
    return false;
  };
  EXPECT_TRUE(shows("  0 ops/s; clients 0 B/s in"));
  cluster.Kill(0);
  EXPECT_TRUE(shows("  DOWN  "));
  cluster.Restart(0);
  EXPECT_TRUE(shows("  0 ops/s"));
  watch->Signal(SIGINT);
  EXPECT_EQ(watch->Wait(Soon()).value_or(-1), 0);

  command.back() = "--interval=0";
  ExpectRun(command, 1, {"--interval must be"});
}

}  // namespace
}  // namespace farhand::internal
