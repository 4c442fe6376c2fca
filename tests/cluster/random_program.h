// Random programs on a cluster, against a model that is only vectors.

#ifndef FARHAND_TESTS_CLUSTER_RANDOM_PROGRAM_H_
#define FARHAND_TESTS_CLUSTER_RANDOM_PROGRAM_H_

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "tests/support/cluster.h"

namespace farhand::internal {

class RandomProgram {
 public:
  // Is given the status of each read, and says whether a fault explains it.
  using Excuse = std::function<bool(const absl::Status&)>;

  RandomProgram(const Cluster& cluster, uint32_t seed, Excuse excuse = nullptr)
      : session_(cluster.session()),
        random_(seed),
        excuse_(std::move(excuse)) {}

  void Run(int steps) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      if (live_.size() < 3 || Chance(10)) live_.push_back(Create());
      live_.push_back(Derive(Any(), Any()));
      if (Chance(8)) Check(Any());
      while (live_.size() > 12 || Chance(3)) {
        live_.erase(live_.begin() + Below(std::ssize(live_)));
        if (live_.empty()) break;
      }
    }
    for (const Value& value : live_) Check(value);
  }

 private:
  // A vector of uint32, whose arithmetic wraps. Lengths are 1, or one that
  // travels inline, or one that does not.
  struct Value {
    Tensor tensor;
    Device device;
    std::vector<uint32_t> model;
    bool failed = false;
  };

  int64_t Below(int64_t bound) {
    return std::uniform_int_distribution<int64_t>(0, bound - 1)(random_);
  }
  bool Chance(int one_in) { return Below(one_in) == 0; }
  const Value& Any() { return live_[Below(std::ssize(live_))]; }
  const Device& AnyDevice() {
    return session_.devices()[Below(std::ssize(session_.devices()))];
  }

  Value Create() {
    const Device& device = AnyDevice();
    const int64_t size = Chance(4) ? 17'000 : 7;
    std::vector<uint32_t> model(size, random_());
    if (Chance(2))
      return {session_.Fill({size}, model[0], DType::kUInt32, device), device,
              model};
    std::ranges::generate(model, std::ref(random_));
    return {session_.Upload(Host({size}, model), device), device, model};
  }

  Value Derive(const Value& a, const Value& b) {
    Value result = a;
    const int64_t choice = Below(20);
    if (choice < 5) {
      result.device = AnyDevice();
      result.tensor = a.tensor.To(result.device);
    } else if (choice < 7) {
      result.tensor = Slice(a.tensor, {{.step = -1}});
      std::ranges::reverse(result.model);
    } else if (choice < 8) {
      result.tensor =
          Cast(Sum(a.tensor, {0}, /*keepdims=*/true), DType::kUInt32);
      result.model = {std::accumulate(a.model.begin(), a.model.end(), 0U)};
    } else if (choice < 9 && Chance(4)) {
      result.tensor = Gather(
          a.tensor,
          session_.Fill(a.tensor.shape(), 1 << 20, DType::kInt32, AnyDevice()));
      result.failed = true;
    } else if (a.model.size() == b.model.size() || b.model.size() == 1) {
      result.tensor = a.tensor * 3 - b.tensor;
      for (size_t i = 0; i < a.model.size(); ++i)
        result.model[i] = a.model[i] * 3 - b.model[i % b.model.size()];
      result.failed |= b.failed;
    }
    return result;
  }

  void Check(const Value& value) const {
    EXPECT_EQ(value.tensor.device(), value.device);
    const absl::StatusOr<HostTensor> read = value.tensor.Fetch(kPatience);
    if (excuse_ != nullptr && excuse_(read.status())) return;
    if (value.failed) {
      EXPECT_ERROR(read, Code::kOutOfRange, "gather on");
    } else {
      EXPECT_TRUE(Same(read, Host({std::ssize(value.model)}, value.model)));
    }
  }

  const Session session_;
  std::mt19937 random_;
  const Excuse excuse_;
  std::vector<Value> live_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_CLUSTER_RANDOM_PROGRAM_H_
