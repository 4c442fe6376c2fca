#include <algorithm>
#include <array>

#include "kernels/cpu/cpu_kernels.h"
#include "kernels/plans.h"
#include "kernels/reducers.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {
namespace {

template <typename Reducer, typename T>
class Reduction {
 public:
  Reduction(const KernelCall& call, const ReductionPlan& plan)
      : call_(call),
        plan_(plan),
        count_(plan.reduced.iterations()),
        input_(reinterpret_cast<const T*>(call.inputs[0]->data())),
        output_(reinterpret_cast<Result*>(call.outputs[0].data())) {}

  // Puts whichever axis lies closer in memory in the inner loop.
  void Run() {
    const LoopNest::Loop& kept = plan_.kept.inner();
    const bool across = plan_.KeptAxisIsCloser();
    const int64_t step = across ? kTile : 1;
    plan_.kept.ForEachRow([&](const LoopNest::Offsets& row) {
      for (int64_t i = 0; i < kept.size; i += step) {
        const int64_t start = row[0] + i * kept.strides[0];
        across ? ReduceTile(start, std::min(kTile, kept.size - i))
               : ReduceOne(start);
      }
    });
  }

 private:
  using State = typename Reducer::State;
  using Result = typename Reducer::Result;

  static constexpr int64_t kTile = 1024;

  void ReduceOne(int64_t start) {
    const LoopNest::Loop& loop = plan_.reduced.inner();
    State state = Reducer::Identity();
    int64_t index = 0;
    plan_.reduced.ForEachRow(
        [&](const LoopNest::Offsets& row) {
          state = Reducer::Combine(
              state, Pairwise(input_ + start + row[0], loop.strides[0],
                              loop.size, index));
          index += loop.size;
        },
        call_.cancelled);
    *output_++ = Reducer::Finish(state, count_);
  }

  // Halving makes a sum's error grow with the logarithm of its length. The
  // lanes are independent chains, which the processor overlaps.
  State Pairwise(const T* first, int64_t stride, int64_t size,
                 int64_t index) const {
    constexpr int kLanes = 4;
    if (size > 512) {
      if (call_.IsCancelled()) return Reducer::Identity();
      const int64_t half = size / 2;
      return Reducer::Combine(
          Pairwise(first, stride, half, index),
          Pairwise(first + half * stride, stride, size - half, index + half));
    }
    const auto lift = [&](int64_t i) {
      return Reducer::Lift(Load(first + i * stride), index + i);
    };
    std::array<State, kLanes> lanes;
    lanes.fill(Reducer::Identity());
    int64_t i = 0;
    for (; i + kLanes <= size; i += kLanes) {
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanes; ++lane)
        lanes[lane] = Reducer::Combine(lanes[lane], lift(i + lane));
    }
    for (; i < size; ++i) lanes[0] = Reducer::Combine(lanes[0], lift(i));
    return Reducer::Combine(Reducer::Combine(lanes[0], lanes[1]),
                            Reducer::Combine(lanes[2], lanes[3]));
  }

  // Reduces `size` neighbouring outputs at once.
  void ReduceTile(int64_t start, int64_t size) {
    const int64_t stride = plan_.kept.inner().strides[0];
    std::array<State, kTile> states;
    std::fill_n(states.begin(), size, Reducer::Identity());
    int64_t index = 0;
    plan_.reduced.ForEach(
        [&](const LoopNest::Offsets& at) {
          const T* const first = input_ + start + at[0];
          for (int64_t i = 0; i < size; ++i) {
            states[i] = Reducer::Combine(
                states[i], Reducer::Lift(Load(first + i * stride), index));
          }
          ++index;
        },
        call_.cancelled);
    for (int64_t i = 0; i < size; ++i)
      *output_++ = Reducer::Finish(states[i], count_);
  }

  const KernelCall& call_;
  const ReductionPlan& plan_;
  const int64_t count_;
  const T* const input_;
  Result* output_;
};

template <template <typename> class Reducer>
absl::Status Reduce(const KernelCall& call) {
  const ReductionPlan plan(call);
  bool defined = false;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (requires { typename Reducer<T>; }) {
      defined = true;
      Reduction<Reducer<T>, T>(call, plan).Run();
    }
  });
  return defined ? absl::OkStatus() : NotDefinedFor(call.inputs[0]->dtype());
}

}  // namespace

void AddReductionKernels(KernelTable& table) {
  reducers::ForEach(
      [&]<template <typename> class Reducer>(std::string_view name) {
        table.emplace(name, Reduce<Reducer>);
      });
}

}  // namespace farhand::internal::cpu
