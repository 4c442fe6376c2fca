// Each output's elements are dealt into shares, enough to fill the GPU. A block
// or a thread reduces each share, and if there are several, a second kernel
// combines them. No atomics are used, so results repeat exactly.

#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/grid.cuh"
#include "kernels/plans.h"
#include "kernels/reducers.h"

namespace farhand::internal::cuda {
namespace {

template <typename Reducer, typename T>
struct Reduction {
  using State = typename Reducer::State;

  struct Combine {
    __device__ State operator()(const State& a, const State& b) const {
      return Reducer::Combine(a, b);
    }
  };

  // Elements `first`, `first + step` and so on, of one output.
  __device__ State ReduceEvery(int64_t output, int64_t first,
                               int64_t step) const {
    const T* const start = input + kept.At(output)[0];
    State state = Reducer::Identity();
    int64_t i = first;
    if (reduced.depth == 1) {
      // Loading several before using any keeps the memory system busy.
      constexpr int kInFlight = 8;
      const int64_t stride = reduced.strides[0][0];
      for (; i + (kInFlight - 1) * step < reduced.iterations;
           i += kInFlight * step) {
        Computed<T> values[kInFlight];
#pragma unroll
        for (int j = 0; j < kInFlight; ++j)
          values[j] = Load(start + (i + j * step) * stride);
#pragma unroll
        for (int j = 0; j < kInFlight; ++j)
          state =
              Reducer::Combine(state, Reducer::Lift(values[j], i + j * step));
      }
    }
    for (; i < reduced.iterations; i += step)
      state = Reducer::Combine(
          state, Reducer::Lift(Load(start + reduced.At(i)[0]), i));
    return state;
  }

  // All of the block's threads must call it. Only the first gets the result.
  __device__ static State ReduceBlock(State state) {
    using BlockReduce = cub::BlockReduce<State, kBlockThreads>;
    __shared__ typename BlockReduce::TempStorage storage;
    state = BlockReduce(storage).Reduce(state, Combine());
    __syncthreads();  // Before the storage is used again.
    return state;
  }

  __device__ void Deliver(int64_t output, int64_t share, State state) const {
    if (shares == 1) {
      results[output] = Reducer::Finish(state, reduced.iterations);
    } else {
      partials[output * shares + share] = state;
    }
  }

  Loops<1> kept;
  Loops<1> reduced;
  const T* input;
  typename Reducer::Result* results;
  int64_t shares = 1;
  State* partials = nullptr;
};

// Neighbouring threads read neighbouring elements of one output.
template <typename Reducer, typename T>
__global__ void ReduceInBlocks(
    const __grid_constant__ Reduction<Reducer, T> work) {
  for (int64_t block = blockIdx.x; block < work.kept.iterations * work.shares;
       block += gridDim.x) {
    const int64_t output = block / work.shares;
    const int64_t share = block % work.shares;
    const auto state = work.ReduceBlock(
        work.ReduceEvery(output, share * kBlockThreads + threadIdx.x,
                         work.shares * kBlockThreads));
    if (threadIdx.x == 0) work.Deliver(output, share, state);
  }
}

// Neighbouring threads read for neighbouring outputs.
template <typename Reducer, typename T>
__global__ void ReduceInThreads(
    const __grid_constant__ Reduction<Reducer, T> work) {
  for (int64_t i = ThreadIndex(); i < work.kept.iterations * work.shares;
       i += GridStride()) {
    const int64_t output = i % work.kept.iterations;
    const int64_t share = i / work.kept.iterations;
    work.Deliver(output, share, work.ReduceEvery(output, share, work.shares));
  }
}

template <typename Reducer, typename T>
__global__ void CombineShares(
    const __grid_constant__ Reduction<Reducer, T> work) {
  for (int64_t output = blockIdx.x; output < work.kept.iterations;
       output += gridDim.x) {
    auto state = Reducer::Identity();
    for (int64_t share = threadIdx.x; share < work.shares;
         share += kBlockThreads) {
      state =
          Reducer::Combine(state, work.partials[output * work.shares + share]);
    }
    state = work.ReduceBlock(state);
    if (threadIdx.x == 0)
      work.results[output] = Reducer::Finish(state, work.reduced.iterations);
  }
}

template <typename Reducer, typename T>
absl::Status LaunchReduction(const KernelCall& call,
                             const ReductionPlan& plan) {
  // Several times what the largest GPUs run at once.
  constexpr int64_t kThreadsWanted = 1 << 20;
  constexpr int64_t kFewestForAThread = 32;

  Reduction<Reducer, T> work = {
      Loops<1>(plan.kept), Loops<1>(plan.reduced),
      reinterpret_cast<const T*>(call.inputs[0]->data()),
      reinterpret_cast<typename Reducer::Result*>(call.outputs[0].data())};
  const int64_t outputs = work.kept.iterations;
  const bool in_threads =
      plan.KeptAxisIsCloser() || work.reduced.iterations < kFewestForAThread;
  const int64_t team = in_threads ? 1 : kBlockThreads;
  work.shares = std::max<int64_t>(
      1, std::min(kThreadsWanted / team / outputs,
                  work.reduced.iterations / (team * kFewestForAThread)));
  if (work.shares > 1) {
    FARHAND_ASSIGN_OR_RETURN(
        std::byte* const scratch,
        Scratch(call, outputs * work.shares *
                          int64_t{sizeof(typename Reducer::State)}));
    work.partials = reinterpret_cast<typename Reducer::State*>(scratch);
  }
  FARHAND_RETURN_IF_ERROR(LaunchThreads(
      in_threads ? ReduceInThreads<Reducer, T> : ReduceInBlocks<Reducer, T>,
      outputs * work.shares * team, StreamOf(call), work));
  return LaunchThreads(CombineShares<Reducer, T>,
                       work.shares > 1 ? outputs * kBlockThreads : 0,
                       StreamOf(call), work);
}

template <template <typename> class Reducer>
absl::Status Reduce(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const ReductionPlan plan(call);
  return VisitRealDType(call.inputs[0]->dtype(), [&]<typename T>() {
    return LaunchReduction<Reducer<T>, T>(call, plan);
  });
}

struct AddReducer {
  template <template <typename> class Reducer>
  void operator()(std::string_view name) const {
    table.emplace(name, OnDevice<Reduce<Reducer>>);
  }

  KernelTable& table;
};

}  // namespace

void AddReductionKernels(KernelTable& table) {
  reducers::ForEach(AddReducer{table});
}

}  // namespace farhand::internal::cuda
