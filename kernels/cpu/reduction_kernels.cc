#include <algorithm>
#include <array>

#include "absl/container/fixed_array.h"
#include "base/parallel_for.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/simd.h"
#include "kernels/plans.h"
#include "kernels/reducers.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {
namespace {

// Whichever axis lies closer in memory goes in the inner loop: a group is one
// output, or else a tile of neighbours. If there are too few groups for the
// cores, each is cut into shares. How depends on the sizes alone, so results
// are the same with any number of threads.
template <typename Reducer, typename T>
class Reduction {
 public:
  Reduction(const KernelCall& call, const ReductionPlan& plan)
      : call_(call),
        plan_(plan),
        count_(plan.reduced.iterations()),
        tile_(plan.KeptAxisIsCloser() ? std::min(kTile, plan.kept.inner().size)
                                      : 1),
        input_(reinterpret_cast<const T*>(call.inputs[0]->data())),
        output_(reinterpret_cast<Result*>(call.outputs[0].data())) {}

  void Run() const {
    const int64_t outputs = plan_.kept.iterations();
    if (outputs == 0) return;
    // Enough pieces for many cores, and none so long that its thread cannot
    // soon turn to another session. The states of all shares are kept at once.
    constexpr int64_t kPiecesWanted = 64;
    constexpr int64_t kLongestPiece = 1 << 24;
    constexpr int64_t kMostStates = 1 << 18;
    const int64_t shares = std::max(
        std::min(kPiecesWanted * tile_ / outputs, count_ * tile_ / kGrain),
        std::min(count_ * tile_ / kLongestPiece, kMostStates / outputs));
    if (shares > 1) return RunInShares(outputs, shares);
    ParallelFor(call_.team, outputs, tile_ * GrainOf(count_ * tile_),
                [&](int64_t begin, int64_t end) {
                  Result* output = output_ + begin;
                  ReducePart({begin, end}, {0, count_}, [&](State state) {
                    *output++ = Reducer::Finish(state, count_);
                  });
                });
  }

 private:
  using State = typename Reducer::State;
  using Result = typename Reducer::Result;
  using Range = std::pair<int64_t, int64_t>;

  static constexpr int64_t kTile = 4096;
  static constexpr bool kAddsLanes =
      simd::Lane<T> && (std::same_as<Reducer, reducers::Sum<T>> ||
                        std::same_as<Reducer, reducers::Mean<T>>);

  void RunInShares(int64_t outputs, int64_t shares) const {
    absl::FixedArray<State> states(shares * outputs);
    const int64_t length = (count_ + shares - 1) / shares;
    ParallelFor(call_.team, count_, length, [&](int64_t begin, int64_t end) {
      State* next = &states[begin / length * outputs];
      ReducePart({0, outputs}, {begin, end},
                 [&](State state) { *next++ = state; });
    });
    if (call_.team.IsCancelled()) return;
    for (int64_t share = 1; share * length < count_; ++share) {
      for (int64_t i = 0; i < outputs; ++i)
        states[i] = Reducer::Combine(states[i], states[share * outputs + i]);
    }
    for (int64_t i = 0; i < outputs; ++i)
      output_[i] = Reducer::Finish(states[i], count_);
  }

  // Gives `take` the state of each of `outputs` over the elements in `reduced`.
  void ReducePart(Range outputs, Range reduced,
                  absl::FunctionRef<void(State)> take) const {
    const int64_t stride = plan_.kept.inner().strides[0];
    plan_.kept.ForEachRun(
        outputs.first, outputs.second,
        [&](const LoopNest::Offsets& run, int64_t size) {
          for (int64_t i = 0; i < size; i += tile_) {
            const T* const start = input_ + run[0] + i * stride;
            tile_ > 1
                ? ReduceTile(start, std::min(tile_, size - i), reduced, take)
                : take(ReduceOne(start, reduced));
          }
        });
  }

  State ReduceOne(const T* start, Range reduced) const {
    const int64_t stride = plan_.reduced.inner().strides[0];
    State state = Reducer::Identity();
    int64_t index = reduced.first;
    plan_.reduced.ForEachRun(
        reduced.first, reduced.second,
        [&](const LoopNest::Offsets& run, int64_t size) {
          state = Reducer::Combine(
              state, Pairwise(start + run[0], stride, size, index));
          index += size;
        },
        call_.team.cancelled);
    return state;
  }

  // Halving makes a sum's error grow with the logarithm of its length. The
  // lanes are independent chains, which the processor overlaps.
  State Pairwise(const T* first, int64_t stride, int64_t size,
                 int64_t index) const {
    if constexpr (kAddsLanes) {
      if (stride == 1 && size <= 2048)
        return simd::Loops<T>::Get().sum(first, size);
    }
    constexpr int kLanes = 4;
    if (size > 512) {
      if (call_.team.IsCancelled()) return Reducer::Identity();
      const int64_t half = size / 2;
      const State front = Pairwise(first, stride, half, index);
      return Reducer::Combine(front, Pairwise(first + half * stride, stride,
                                              size - half, index + half));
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
  void ReduceTile(const T* start, int64_t size, Range reduced,
                  absl::FunctionRef<void(State)> take) const {
    const int64_t stride = plan_.kept.inner().strides[0];
    std::array<State, kTile> states;
    std::fill_n(states.begin(), size, Reducer::Identity());
    const int64_t pitch = plan_.reduced.inner().strides[0];
    // In stages, since over a broadcast input one run can go on for ever.
    constexpr int64_t kStage = 1024;
    for (int64_t index = reduced.first;
         index < reduced.second && !call_.team.IsCancelled();) {
      plan_.reduced.ForEachRun(
          index, std::min(index + kStage, reduced.second),
          [&](const LoopNest::Offsets& run, int64_t rows) {
            const int64_t first = std::exchange(index, index + rows);
            if constexpr (kAddsLanes) {
              if (stride == 1)
                return simd::Loops<T>::Get().add_rows(
                    start + run[0], pitch, rows, size, states.data());
            }
            for (int64_t row = 0; row < rows; ++row) {
              const T* const line = start + run[0] + row * pitch;
              for (int64_t i = 0; i < size; ++i)
                states[i] = Reducer::Combine(
                    states[i],
                    Reducer::Lift(Load(line + i * stride), first + row));
            }
          });
    }
    std::for_each_n(states.begin(), size, take);
  }

  const KernelCall& call_;
  const ReductionPlan& plan_;
  const int64_t count_;
  const int64_t tile_;
  const T* const input_;
  Result* const output_;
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
