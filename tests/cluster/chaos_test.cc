#include "tests/cluster/chaos.h"

namespace farhand::internal {
namespace {

using ProxyOf = Proxy& (Cluster::*)(int) const;
constexpr std::array<ProxyOf, 2> kProxies = {&Cluster::from_clients,
                                             &Cluster::from_peers};

// Cuts, delays and short stalls, on both kinds of connection.
std::vector<Fault> Hiccups(const Cluster& cluster) {
  constexpr absl::Duration kBrief = absl::Milliseconds(60);
  std::vector<Fault> faults = {Freezes(cluster, 10, kBrief)};
  for (const ProxyOf proxy : kProxies) {
    const auto on = [&cluster, proxy](auto act) {
      return
          [&cluster, proxy, act](int worker) { act((cluster.*proxy)(worker)); };
    };
    const std::string side = proxy == kProxies[0] ? "client " : "peer ";
    faults.insert(
        faults.end(),
        {{side + "cut", 20, {}, on([](Proxy& p) { p.Cut(); })},
         {side + "cuts", 10, kBrief, on([](Proxy& p) { p.CutEvery(50'000); }),
          on([](Proxy& p) { p.CutEvery(0); })},
         {side + "delay", 10, kBrief,
          on([](Proxy& p) { p.SetDelay(absl::Milliseconds(10)); }),
          on([](Proxy& p) { p.SetDelay({}); })},
         {side + "stall", 10, kBrief,
          on([](Proxy& p) { p.Allow(Proxy::kReplies, 0); }),
          on([](Proxy& p) { p.Allow(Proxy::kReplies, -1); })}});
  }
  return faults;
}

TEST(Chaos, FaultsShorterThanTheLeaseLoseNothing) {
  const Cluster cluster = Cluster::Proxied(3);
  Chaos(cluster, Chaos::Losses::kForbidden)
      .Run(Hiccups(cluster), 100, absl::Milliseconds(20));
}

TEST(Chaos, EveryReadIsExactOrNamesTheFaultAndNothingLeaks) {
  Cluster cluster = Cluster::Proxied(3, {ShortLeaseFlag()});
  std::vector<Fault> faults = Hiccups(cluster);
  faults.push_back(Restarts(cluster, 4, kShortLease / 4));
  faults.push_back(Freezes(cluster, 2, 1.5 * kShortLease));
  for (const ProxyOf proxy : kProxies) {
    faults.push_back({"silence", 2, kShortLease,
                      [&, proxy](int w) { (cluster.*proxy)(w).Silence(); },
                      [&, proxy](int w) { (cluster.*proxy)(w).Cut(); }});
  }
  Chaos(cluster, Chaos::Losses::kAllowed)
      .Run(faults, 150, absl::Milliseconds(25));
}

}  // namespace
}  // namespace farhand::internal
