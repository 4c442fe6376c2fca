// Each output's elements are dealt into shares, enough to fill the GPU. A team
// reduces each share, and if there are several, a second kernel combines them.
// No atomics are used, so results repeat exactly.

#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/team.cuh"
#include "kernels/plans.h"
#include "kernels/reducers.h"

namespace farhand::internal::cuda {
namespace {

// Reduces one thread's part of the elements of one output: every `step`th
// element or pack, from `first` on. It loads ahead of what it adds, which keeps
// the memory system busy.
template <typename Reducer, typename T>
struct Folder {
  __device__ void Add(const T& element, int64_t index) {
    state = Reducer::Combine(state, Reducer::Lift(Load(&element), index));
  }

  __device__ void AddPack(const Pack<T>& pack, int64_t index) {
#pragma unroll
    for (int i = 0; i < kPackCount<T>; ++i) Add(pack[i], index + i);
  }

  __device__ void AddContiguous(const T* start, int64_t size) {
    const PackedLine<kPackCount<T>> line(size, ElementsBeforePack(start));
    const auto read = [&](int64_t pack) {
      return Pack<T>::Read(start + line.StartOfPack(pack));
    };
    if (first < line.packs) {
      Pack<T> next = read(first);
#pragma unroll 1
      for (int64_t i = first; i < line.packs; i += step) {
        const Pack<T> pack = next;
        if (i + step < line.packs) next = read(i + step);
        AddPack(pack, line.StartOfPack(i));
      }
    }
#pragma unroll 1
    for (int64_t i = first; i < line.singles; i += step)
      Add(start[line.Single(i)], line.Single(i));
  }

  __device__ void AddStrided(const T* start, const Loops<1>& loops) {
    constexpr int kInFlight = 8;
    int64_t i = first;
    if (loops.outer_count == 0) {
#pragma unroll 1
      for (; i + (kInFlight - 1) * step < loops.iterations;
           i += kInFlight * step) {
        T elements[kInFlight];
#pragma unroll
        for (int j = 0; j < kInFlight; ++j)
          elements[j] = start[(i + j * step) * loops.inner_strides[0]];
#pragma unroll
        for (int j = 0; j < kInFlight; ++j) Add(elements[j], i + j * step);
      }
    }
#pragma unroll 1
    for (; i < loops.iterations; i += step) Add(start[loops.At(i)[0]], i);
  }

  int64_t first;
  int64_t step;
  typename Reducer::State state = Reducer::Identity();
};

template <typename Reducer>
struct Combine {
  using State = typename Reducer::State;
  __device__ State operator()(const State& a, const State& b) const {
    return Reducer::Combine(a, b);
  }
};

// How a reduction's work is divided. It is the same for every reducer.
struct Division {
  Division(const ReductionPlan& plan, int pack_count, int64_t most_partials)
      : kept(plan.kept),
        reduced(plan.reduced),
        outputs(kept.iterations),
        contiguous(reduced.outer_count == 0 && reduced.inner_strides[0] == 1) {
    const int64_t reads = reduced.iterations / (contiguous ? pack_count : 1);
    // If neighbouring outputs lie together, neighbouring threads take them.
    team_size = plan.KeptAxisIsCloser()
                    ? 1
                    : Teams::SizeFor(kept.iterations, reads, /*adjacent=*/true,
                                     kBlockThreads);
    // With fewer for each thread, a share is not worth its partial result.
    const int64_t fewest_reads = contiguous ? 8 : 32;
    shares = std::max<int64_t>(
        1, std::min({4 * kThreadsToFillGpu / team_size / kept.iterations,
                     reads / (team_size * fewest_reads),
                     most_partials / kept.iterations}));
  }

  Loops<1> kept;
  Loops<1> reduced;
  Divider outputs;
  bool contiguous;
  int team_size;
  int64_t shares;
};

template <typename Reducer, typename T>
__global__ void ReduceShares(Teams teams, const __grid_constant__ Division work,
                             typename Reducer::Result* results,
                             typename Reducer::State* partials,
                             const T* input) {
  teams.ForEachJob([&](int64_t job, bool real) {
    const int64_t share = work.outputs.Divide(job);
    const int64_t output = job - share * work.kept.iterations;
    Folder<Reducer, T> folder = {.first = share * teams.size() + teams.rank(),
                                 .step = work.shares * teams.size()};
    const T* const start = input + work.kept.At(output)[0];
    if (real) {
      work.contiguous ? folder.AddContiguous(start, work.reduced.iterations)
                      : folder.AddStrided(start, work.reduced);
    }
    const auto state = teams.Pool(folder.state, Combine<Reducer>());
    if (!real || teams.rank() != 0) return;
    if (work.shares == 1) {
      results[output] = Reducer::Finish(state, work.reduced.iterations);
    } else {
      partials[output * work.shares + share] = state;
    }
  });
}

// `count` is the number of elements behind each result.
template <typename Reducer>
__global__ void CombineShares(Teams teams, int64_t shares, int64_t count,
                              typename Reducer::Result* results,
                              const typename Reducer::State* partials) {
  teams.ForEachJob([&](int64_t output, bool real) {
    auto state = Reducer::Identity();
#pragma unroll 4
    for (int64_t i = teams.rank(); real && i < shares; i += teams.size())
      state = Reducer::Combine(state, partials[output * shares + i]);
    state = teams.Pool(state, Combine<Reducer>());
    if (real && teams.rank() == 0)
      results[output] = Reducer::Finish(state, count);
  });
}

template <typename Reducer, typename T>
absl::Status LaunchReduction(const KernelCall& call,
                             const ReductionPlan& plan) {
  using State = typename Reducer::State;
  // No memory is reserved for the partial results, so they must fit here.
  const Division work(plan, kPackCount<T>,
                      call.resources.workspace_limit() / sizeof(State));
  const int64_t outputs = work.kept.iterations;
  auto* const results =
      reinterpret_cast<typename Reducer::Result*>(call.outputs[0].data());
  State* partials = nullptr;
  if (work.shares > 1) {
    FARHAND_ASSIGN_OR_RETURN(
        std::byte* const scratch,
        Scratch(call, outputs * work.shares * int64_t{sizeof(State)}));
    partials = reinterpret_cast<State*>(scratch);
  }
  FARHAND_RETURN_IF_ERROR(
      Teams(outputs * work.shares, work.team_size)
          .Launch(ReduceShares<Reducer, T>, StreamOf(call), work, results,
                  partials,
                  reinterpret_cast<const T*>(call.inputs[0]->data())));
  if (work.shares == 1) return absl::OkStatus();
  return Teams(outputs, Teams::SizeFor(outputs, work.shares, /*adjacent=*/true,
                                       kBlockThreads))
      .Launch(CombineShares<Reducer>, StreamOf(call), work.shares,
              work.reduced.iterations, results, partials);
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
