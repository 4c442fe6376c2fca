// Random programs under random faults.

#ifndef FARHAND_TESTS_CLUSTER_CHAOS_H_
#define FARHAND_TESTS_CLUSTER_CHAOS_H_

#include <atomic>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "tests/cluster/random_program.h"

namespace farhand::internal {

struct Fault {
  // Two faults of one name never overlap on a worker.
  std::string name;
  int weight;
  absl::Duration longest;
  std::function<void(int worker)> begin;
  std::function<void(int worker)> end = [](int) {};
};

inline int FromEnvironment(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

// The seed fixes the programs and the draws of faults, though not how they
// meet.
class Chaos {
 public:
  enum class Losses : uint8_t { kForbidden, kAllowed };

  Chaos(const Cluster& cluster, Losses losses)
      : cluster_(cluster), losses_(losses) {}

  void Run(const std::vector<Fault>& faults, int count, absl::Duration gap) {
    SCOPED_TRACE(testing::Message() << "seed " << seed_);
    count = FromEnvironment("FARHAND_CHAOS_FAULTS", count);
    {
      std::atomic<uint32_t> next_seed = seed_ * 1'000'000;
      const auto compute = [&](const std::stop_token& stop) {
        while (!stop.stop_requested() && !testing::Test::HasFailure()) {
          RandomProgram(cluster_, next_seed++, [this](const auto& status) {
            return Excuse(status);
          }).Run(100);
        }
      };
      const std::jthread first(compute);
      const std::jthread second(compute);
      Inflict(faults, count, gap);
    }
    EXPECT_TRUE(Eventually([&] {
      if (losses_ == Losses::kAllowed) RemoveNames();
      return static_cast<bool>(HoldsNothing(cluster_.session()));
    }));
    RandomProgram(cluster_, seed_).Run(100);
    EXPECT_TRUE(HoldsNothing(cluster_.session()));
    EXPECT_GT(reads_["exact"], 0);
    std::cout << count << " faults; reads: " << testing::PrintToString(reads_)
              << '\n';
  }

 private:
  void Inflict(const std::vector<Fault>& faults, int count,
               absl::Duration gap) {
    std::vector<int> weights;
    weights.reserve(faults.size());
    for (const Fault& fault : faults) weights.push_back(fault.weight);
    std::discrete_distribution<> pick(weights.begin(), weights.end());
    std::uniform_real_distribution<> fraction;
    std::mt19937 random(seed_);

    std::set<std::pair<std::string, int>> active;
    std::multimap<absl::Time, std::pair<const Fault*, int>> ends;
    const auto end_until = [&](absl::Time time) {
      for (; !ends.empty() && ends.begin()->first <= time;
           ends.erase(ends.begin())) {
        const auto [fault, worker] = ends.begin()->second;
        fault->end(worker);
        active.erase({fault->name, worker});
      }
    };
    while (count > 0 && !testing::Test::HasFailure()) {
      absl::SleepFor(2 * gap * fraction(random));
      end_until(absl::Now());
      const Fault& fault = faults[pick(random)];
      const int worker = static_cast<int>(random() % cluster_.size());
      const absl::Duration length = fault.longest * fraction(random);
      if (!active.insert({fault.name, worker}).second) continue;
      fault.begin(worker);
      ends.insert({absl::Now() + length, {&fault, worker}});
      --count;
    }
    end_until(absl::InfiniteFuture());
  }

  // Those that a program could not reach at its end.
  void RemoveNames() const {
    const auto names = cluster_.session().Names(kPatience);
    if (!names.ok()) return;
    for (const PublishedTensor& published : *names)
      cluster_.session().Unpublish(published.name, kPatience).IgnoreError();
  }

  // A loss must name a worker, and what became of it.
  bool Excuse(const absl::Status& status) {
    const auto says = [&](std::string_view part) {
      return absl::StrContains(status.message(), part);
    };
    bool named = false;
    for (int worker = 0; worker < cluster_.size(); ++worker)
      named |= says(cluster_.address(worker));
    std::string outcome = "exact";
    if (losses_ == Losses::kAllowed && absl::IsUnavailable(status) && named) {
      for (const char* cause : {"restarted", "lease expired", "no progress"}) {
        if (says(cause)) outcome = cause;
      }
    }
    if (losses_ == Losses::kAllowed && absl::IsNotFound(status) &&
        says("program "))
      outcome = "name lost with its worker";
    const std::lock_guard lock(mu_);
    ++reads_[outcome];
    return outcome != "exact";
  }

  const Cluster& cluster_;
  const Losses losses_;
  const uint32_t seed_ = FromEnvironment("FARHAND_CHAOS_SEED", 1);
  std::mutex mu_;
  std::map<std::string, int64_t> reads_;
};

inline Fault Freezes(const Cluster& cluster, int weight,
                     absl::Duration longest) {
  return {"process", weight, longest, [&](int w) { cluster.Freeze(w); },
          [&](int w) { cluster.Thaw(w); }};
}

inline Fault Restarts(Cluster& cluster, int weight, absl::Duration longest) {
  return {"process", weight, longest, [&](int w) { cluster.Kill(w); },
          [&](int w) { cluster.Restart(w); }};
}

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_CLUSTER_CHAOS_H_
