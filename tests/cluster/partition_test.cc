// Chaos with each worker in a network namespace of its own, on one bridge. It
// needs root, iproute2 and util-linux, and leaves the host's network alone.

#include <sched.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/chaos.h"
#include "tests/support/programs.h"

namespace farhand::internal {
namespace {

template <typename... Parts>
std::vector<std::string> Words(const Parts&... parts) {
  return absl::StrSplit(absl::StrCat("/usr/bin/env ", parts...), ' ');
}

template <typename... Parts>
void Do(const Parts&... parts) {
  ExpectRun(Words(parts...), 0, {});
}

TEST(Partitions, EveryReadIsExactOrNamesTheFaultAndNothingLeaks) {
  ASSERT_EQ(unshare(CLONE_NEWNET), 0) << "this test needs root";
  Do("ip link set lo up");
  Do("ip link add hub up type bridge");
  Do("ip address add 10.0.0.100/24 dev hub");
  std::vector<std::unique_ptr<Subprocess>> hosts;
  std::vector<WorkerSpec> workers;
  const auto inside = [&](int host) {
    return absl::StrCat("nsenter --net --target ", hosts[host]->pid());
  };
  for (int i = 0; i < 3; ++i) {
    std::vector<std::string> idle = Words("unshare --net sh -c");
    idle.emplace_back("echo ready; exec sleep 3600");
    ASSERT_OK_AND_ASSIGN(hosts.emplace_back(), Subprocess::Start(idle));
    ASSERT_OK(hosts[i]->ReadLine(Soon()));
    Do("ip link add port", i, " up master hub type veth peer name eth0 netns ",
       hosts[i]->pid());
    Do(inside(i), " ip address add 10.0.0.", i + 1, "/24 dev eth0");
    Do(inside(i), " ip link set eth0 up");
    workers.push_back({.flags = {absl::StrCat("--listen=10.0.0.", i + 1),
                                 "--insecure", ShortLeaseFlag()},
                       .launcher = Words(inside(i))});
  }
  // Or it would take the address of whichever port happens to be on it.
  Do("ip link set hub address 02:00:00:00:00:01");
  ASSERT_FALSE(testing::Test::HasFailure());

  Cluster cluster(workers);
  const auto on_port = [](const char* setting) {
    return [setting](int w) { Do("ip link set port", w, " ", setting); };
  };
  Chaos(cluster, Chaos::Losses::kAllowed)
      .Run(
          {// Packets to and from it vanish.
           {"port", 4, 1.5 * kShortLease, on_port("nomaster"),
            on_port("master hub")},
           // Two such workers reach the client, but not each other.
           {"port", 12, 3 * kShortLease,
            on_port("type bridge_slave isolated on"),
            on_port("type bridge_slave isolated off")},
           {"cable", 4, kShortLease / 2, on_port("down"), on_port("up")},
           Freezes(cluster, 4, kShortLease / 2),
           Restarts(cluster, 2, 3 * kShortLease)},
          300, absl::Milliseconds(300));
}

}  // namespace
}  // namespace farhand::internal
