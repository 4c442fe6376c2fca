#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "base/parallel_for.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/simd.h"
#include "kernels/plans.h"
#include "kernels/reducers.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {
namespace {

// The inner loops of one reducer on one dtype. They work on an array of the
// reducer's states, one for each output. Only they are templates, since there
// are about a hundred such pairs to compile.
class ReducerLoops {
 public:
  static constexpr size_t kMostStateBytes = 24;

  virtual size_t state_bytes() const = 0;
  virtual void Reset(void* states, int64_t outputs) const = 0;
  // Adds `size` elements along the inner reduced loop to one state. The first
  // is at `offset` in the input, and is number `index` of those being reduced.
  virtual void AddRun(void* state, int64_t offset, int64_t size,
                      int64_t index) const = 0;
  // Likewise for the states of neighbours along the inner kept loop.
  virtual void AddRuns(void* states, int64_t outputs, int64_t offset,
                       int64_t size, int64_t index) const = 0;
  virtual void Merge(void* states, const void* later,
                     int64_t outputs) const = 0;
  // Writes the results, from output number `first` on.
  virtual void Finish(const void* states, int64_t outputs,
                      int64_t first) const = 0;

 protected:
  ~ReducerLoops() = default;
};

template <typename Reducer, typename T>
class LoopsOf final : public ReducerLoops {
 public:
  LoopsOf(const KernelCall& call, const ReductionPlan& plan)
      : team_(call.team),
        count_(plan.reduced.iterations()),
        kept_stride_(plan.kept.inner().strides[0]),
        stride_(plan.reduced.inner().strides[0]),
        input_(reinterpret_cast<const T*>(call.inputs[0]->data())),
        output_(reinterpret_cast<Result*>(call.outputs[0].data())) {}

  size_t state_bytes() const override { return sizeof(State); }

  void Reset(void* states, int64_t outputs) const override {
    std::uninitialized_fill_n(static_cast<State*>(states), outputs,
                              Reducer::Identity());
  }

  void AddRun(void* state, int64_t offset, int64_t size,
              int64_t index) const override {
    State& sum = *static_cast<State*>(state);
    sum = Reducer::Combine(sum, Pairwise(input_ + offset, size, index));
  }

  void AddRuns(void* states, int64_t outputs, int64_t offset, int64_t size,
               int64_t index) const override {
    State* __restrict const sums = static_cast<State*>(states);
    const int64_t kept_stride = kept_stride_;
    if constexpr (kAddsLanes) {
      if (kept_stride == 1) {
        return simd::Loops<T>::Get().add_rows(input_ + offset, stride_, size,
                                              outputs, sums);
      }
    }
    for (int64_t row = 0; row < size; ++row) {
      const T* const line = input_ + offset + row * stride_;
      for (int64_t i = 0; i < outputs; ++i) {
        sums[i] = Reducer::Combine(
            sums[i], Reducer::Lift(Load(line + i * kept_stride), index + row));
      }
    }
  }

  void Merge(void* states, const void* later, int64_t outputs) const override {
    State* const sums = static_cast<State*>(states);
    for (int64_t i = 0; i < outputs; ++i)
      sums[i] = Reducer::Combine(sums[i], static_cast<const State*>(later)[i]);
  }

  void Finish(const void* states, int64_t outputs,
              int64_t first) const override {
    Result* __restrict const results = output_ + first;
    const int64_t count = count_;
    for (int64_t i = 0; i < outputs; ++i)
      results[i] = Reducer::Finish(static_cast<const State*>(states)[i], count);
  }

 private:
  using State = typename Reducer::State;
  using Result = typename Reducer::Result;
  static_assert(sizeof(State) <= kMostStateBytes);

  static constexpr bool kAddsLanes =
      simd::Lane<T> && (std::same_as<Reducer, reducers::Sum<T>> ||
                        std::same_as<Reducer, reducers::Mean<T>>);

  // Halving makes a sum's error grow with the logarithm of its length. The
  // lanes are independent chains, which the processor overlaps. Inlining the
  // recursion would only multiply the code.
  [[gnu::noinline]] State Pairwise(const T* first, int64_t size,
                                   int64_t index) const {
    const int64_t stride = stride_;
    if constexpr (kAddsLanes) {
      if (stride == 1 && size <= 2048)
        return simd::Loops<T>::Get().sum(first, size);
    }
    constexpr int kLanes = 4;
    if (size > 512) {
      if (team_.IsCancelled()) return Reducer::Identity();
      const int64_t half = size / 2;
      const State front = Pairwise(first, half, index);
      return Reducer::Combine(
          front, Pairwise(first + half * stride, size - half, index + half));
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

  const Team team_;
  const int64_t count_;
  const int64_t kept_stride_;
  const int64_t stride_;
  const T* const input_;
  Result* const output_;
};

// Decides the order of a reduction's work, and deals it to the threads.
//
// Whichever axis lies closer in memory goes in the inner loop: a group is one
// output, or else a tile of neighbours. If there are too few groups for the
// cores, each is cut into shares. How depends on the sizes alone, so results
// are the same with any number of threads.
class Reduction {
 public:
  Reduction(Team team, const ReductionPlan& plan, const ReducerLoops& loops)
      : team_(team),
        plan_(plan),
        loops_(loops),
        state_bytes_(loops.state_bytes()),
        count_(plan.reduced.iterations()),
        tile_(plan.KeptAxisIsCloser() ? std::min(kTile, plan.kept.inner().size)
                                      : 1) {}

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
    ParallelFor(team_, outputs, tile_ * GrainOf(count_ * tile_),
                [&](int64_t begin, int64_t end) { RunWhole({begin, end}); });
  }

 private:
  using Range = std::pair<int64_t, int64_t>;

  static constexpr int64_t kTile = 4096;

  void RunWhole(Range outputs) const {
    ReduceInSteps(outputs, {0, count_},
                  [&](const std::byte* states, int64_t size, int64_t first) {
                    loops_.Finish(states, size, first);
                  });
  }

  void RunInShares(int64_t outputs, int64_t shares) const {
    const auto states = std::make_unique_for_overwrite<std::byte[]>(
        shares * outputs * state_bytes_);
    const auto states_of = [&](int64_t share) {
      return states.get() + share * outputs * state_bytes_;
    };
    const int64_t length = (count_ + shares - 1) / shares;
    ParallelFor(team_, count_, length, [&](int64_t begin, int64_t end) {
      ReduceInSteps({0, outputs}, {begin, end},
                    [&](const std::byte* done, int64_t size, int64_t first) {
                      std::copy_n(
                          done, size * state_bytes_,
                          states_of(begin / length) + first * state_bytes_);
                    });
    });
    if (team_.IsCancelled()) return;
    for (int64_t share = 1; share * length < count_; ++share)
      loops_.Merge(states.get(), states_of(share), outputs);
    loops_.Finish(states.get(), outputs, 0);
  }

  // Gives `take` the states of `outputs` over the elements in `reduced`, some
  // at a time. They accumulate on this thread's stack: side by side in one
  // array, the states of different threads would share cache lines.
  void ReduceInSteps(Range outputs, Range reduced,
                     absl::FunctionRef<void(const std::byte* states,
                                            int64_t size, int64_t first)>
                         take) const {
    alignas(std::max_align_t)
        std::array<std::byte, kTile * ReducerLoops::kMostStateBytes>
            states;
    const int64_t step = kTile / tile_ * tile_;
    for (int64_t first = outputs.first; first < outputs.second; first += step) {
      const int64_t size = std::min(step, outputs.second - first);
      ReducePart({first, first + size}, reduced, states.data());
      take(states.data(), size, first);
    }
  }

  // Sets the state of each of `outputs`, over the elements in `reduced`.
  void ReducePart(Range outputs, Range reduced, std::byte* states) const {
    loops_.Reset(states, outputs.second - outputs.first);
    const int64_t stride = plan_.kept.inner().strides[0];
    plan_.kept.ForEachRun(
        outputs.first, outputs.second,
        [&](const LoopNest::Offsets& run, int64_t size) {
          for (int64_t i = 0; i < size; i += tile_) {
            std::byte* const group = states + i * state_bytes_;
            const int64_t offset = run[0] + i * stride;
            tile_ > 1
                ? ReduceTile(offset, std::min(tile_, size - i), reduced, group)
                : ReduceOne(offset, reduced, group);
          }
          states += size * state_bytes_;
        });
  }

  void ReduceOne(int64_t offset, Range reduced, std::byte* state) const {
    int64_t index = reduced.first;
    plan_.reduced.ForEachRun(
        reduced.first, reduced.second,
        [&](const LoopNest::Offsets& run, int64_t size) {
          loops_.AddRun(state, offset + run[0], size, index);
          index += size;
        },
        team_.cancelled);
  }

  // Reduces neighbouring outputs at once.
  void ReduceTile(int64_t offset, int64_t outputs, Range reduced,
                  std::byte* states) const {
    // In stages, since over a broadcast input one run can go on for ever.
    constexpr int64_t kStage = 1024;
    for (int64_t index = reduced.first;
         index < reduced.second && !team_.IsCancelled();) {
      plan_.reduced.ForEachRun(index, std::min(index + kStage, reduced.second),
                               [&](const LoopNest::Offsets& run, int64_t size) {
                                 loops_.AddRuns(states, outputs,
                                                offset + run[0], size, index);
                                 index += size;
                               });
    }
  }

  const Team team_;
  const ReductionPlan& plan_;
  const ReducerLoops& loops_;
  const size_t state_bytes_;
  const int64_t count_;
  const int64_t tile_;
};

template <template <typename> class Reducer>
absl::Status Reduce(const KernelCall& call) {
  const ReductionPlan plan(call);
  bool defined = false;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (requires { typename Reducer<T>; }) {
      defined = true;
      Reduction(call.team, plan, LoopsOf<Reducer<T>, T>(call, plan)).Run();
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
