// Random programs on a cluster, against a model that is only vectors.

#ifndef FARHAND_TESTS_CLUSTER_RANDOM_PROGRAM_H_
#define FARHAND_TESTS_CLUSTER_RANDOM_PROGRAM_H_

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/binding/binding.h"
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
      if (Chance(4)) WriteInPlace(Any());
      if (Chance(30)) PassThroughName(Any());
      if (Chance(8)) Check(Any());
      while (live_.size() > 12 || Chance(3)) {
        live_.erase(live_.begin() + Below(std::ssize(live_)));
        if (live_.empty()) break;
      }
    }
    for (const Value& value : live_) Check(value);
    if (published_) Succeeded(session_.Unpublish(name_, kPatience));
  }

 private:
  // A vector of uint32, whose arithmetic wraps. Lengths are 1, or one that
  // travels inline, or one that does not.
  struct Value {
    Tensor tensor;
    Device device;
    std::vector<uint32_t> model;
    // It must fail for one of these reasons, if there is any.
    bool has_bad_index = false;
    bool lacks_memory = false;

    bool fails() const { return has_bad_index || lacks_memory; }
  };

  static constexpr int32_t kBadIndex = 1 << 20;

  int64_t Below(int64_t bound) {
    return std::uniform_int_distribution<int64_t>(0, bound - 1)(random_);
  }
  bool Chance(int one_in) { return Below(one_in) == 0; }
  Value& Any() { return live_[Below(std::ssize(live_))]; }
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
    const int64_t choice = Below(23);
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
      result.tensor =
          Gather(a.tensor, session_.Fill(a.tensor.shape(), kBadIndex,
                                         DType::kInt32, AnyDevice()));
      result.has_bad_index = true;
    } else if (choice < 10 && Chance(6)) {
      const Tensor huge =
          session_.Fill({int64_t{1} << 42}, 0, DType::kUInt32, AnyDevice());
      result.tensor = a.tensor + Slice(huge, {{.stop = 1}});
      result.lacks_memory = true;
    } else if (choice >= 20) {  // Uses one output, and drops the other.
      const auto [largest, index] = TopK(a.tensor, 1);
      result.tensor = Chance(2) ? largest : Gather(a.tensor, index);
      result.model = {std::ranges::max(a.model)};
    } else if (a.model.size() == b.model.size() || b.model.size() == 1) {
      result.tensor = a.tensor * 3 - b.tensor;
      for (size_t i = 0; i < a.model.size(); ++i)
        result.model[i] = a.model[i] * 3 - b.model[i % b.model.size()];
      result.has_bad_index |= b.has_bad_index;
      result.lacks_memory |= b.lacks_memory;
    }
    return result;
  }

  // Other values may share the target's handle or buffer, and must not change.
  void WriteInPlace(Value& target) {
    const int64_t index = Below(std::ssize(target.model));
    const uint32_t number = random_();
    const Tensor operand =
        session_.Fill({}, number, DType::kUInt32, target.device);
    const int64_t choice = Below(4);
    if (choice == 0) {
      WriteRefused(target, operand, index);
    } else if (choice == 1) {
      if (Write(target, "assign", {operand},
                {{"shape", Shape()}, {"strides", Shape()}, {"offset", index}}))
        target.model[index] = number;
    } else if (Write(target, "add", {operand})) {
      for (uint32_t& element : target.model) element += number;
    }
  }

  // Even the good index of the two must leave no trace.
  void WriteRefused(Value& target, const Tensor& operand, int64_t index) {
    const Tensor indices =
        session_.Upload(Host<int64_t>({2}, {index, kBadIndex}), target.device);
    if (!Write(target, "scatter", {operand, indices})) return;
    if (!target.fails() && Chance(2)) {
      const absl::Status status = target.tensor.Wait(kPatience);
      if (!Excused(status)) {
        EXPECT_ERROR(status, Code::kOutOfRange, "scatter");
      }
    }
    Write(target, "reshape", {}, {{"shape", target.tensor.shape()}},
          /*forgets_refusal=*/true);
  }

  // False if it was not issued, as when the target is known to have failed.
  static bool Write(Value& target, std::string_view op,
                    absl::Span<const Operand> others, const Attrs& attrs = {},
                    bool forgets_refusal = false) {
    while (true) {
      const absl::StatusOr<bool> issued = binding::TryUpdate(
          target.tensor, op, others, attrs, {/*token=*/1, forgets_refusal});
      if (issued.value_or(true)) return issued.ok();
      if (!binding::AwaitRoom(binding::SessionOf(target.tensor), target.device)
               .ok())
        return false;
    }
  }

  // The one name moves from worker to worker.
  void PassThroughName(Value value) {
    const absl::Status status =
        session_.Publish(name_, value.tensor, kPatience);
    if (value.fails()) return CheckFailure(value, status);
    if (!Succeeded(status)) return;
    published_ = true;
    absl::StatusOr<Tensor> found = session_.Lookup(name_, kPatience);
    if (!Succeeded(found.status())) return;
    value.tensor = *std::move(found);
    live_.push_back(std::move(value));
  }

  bool Excused(const absl::Status& status) const {
    return excuse_ != nullptr && excuse_(status);
  }

  bool Succeeded(const absl::Status& status) const {
    if (Excused(status)) return false;
    EXPECT_OK(status);
    return status.ok();
  }

  void CheckFailure(const Value& value, const absl::Status& status) const {
    if (Excused(status)) return;
    if (value.has_bad_index &&
        !(value.lacks_memory && absl::IsResourceExhausted(status))) {
      EXPECT_ERROR(status, Code::kOutOfRange, "gather on");
    } else {
      EXPECT_ERROR(status, Code::kResourceExhausted, "needs 16");
    }
  }

  void Check(const Value& value) const {
    EXPECT_EQ(value.tensor.device(), value.device);
    const absl::StatusOr<HostTensor> read = value.tensor.Fetch(kPatience);
    if (value.fails()) return CheckFailure(value, read.status());
    if (Excused(read.status())) return;
    EXPECT_TRUE(Same(read, Host({std::ssize(value.model)}, value.model)));
  }

  static std::string NewName() {
    static std::atomic<int> count = 0;
    return absl::StrCat("program ", ++count);
  }

  const Session session_;
  std::mt19937 random_;
  const Excuse excuse_;
  std::vector<Value> live_;
  const std::string name_ = NewName();
  bool published_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_CLUSTER_RANDOM_PROGRAM_H_
