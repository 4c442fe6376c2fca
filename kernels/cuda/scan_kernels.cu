// Cumulative sums and products. Each line is cut into shares, enough to fill
// the GPU, and a team of up to a warp walks each share. If a line has several,
// a first kernel finds their totals. Results repeat exactly.

#include <cmath>

#include "kernels/cuda/axis_kernels.h"
#include "kernels/cuda/team.cuh"
#include "kernels/plans.h"
#include "kernels/reducers.h"

namespace farhand::internal::cuda {
namespace {

// The elements that a thread loads before it uses any.
constexpr int kInFlight = 8;

template <typename Reducer>
struct Scan {
  using T = typename Reducer::Result;
  using State = typename Reducer::State;

  // What one team walks.
  struct Share {
    __device__ State Read(int64_t i) const {
      return i < length ? Reducer::Lift(Load(input + i * input_stride), i)
                        : Reducer::Identity();
    }

    int64_t line;
    int64_t index;  // Among the shares of its line.
    int64_t length;
    const T* input;
    int64_t input_stride;
    T* output;
  };

  // Neighbouring jobs take neighbouring lines.
  __device__ Share ShareOf(int64_t job, bool real) const {
    const int64_t index = by_lines.Divide(job);
    const int64_t line = job - index * lines.iterations;
    const int64_t begin = index * share_length;
    const auto at = lines.At(line);
    return {line,
            real ? index : 0,
            real ? min(share_length, length - begin) : 0,
            input + at[0] + begin * input_stride,
            input_stride,
            output + at[1] + begin * output_stride};
  }

  __device__ static State Pool(const Teams& teams, State state) {
    return teams.Pool(state,
                      [](State a, State b) { return Reducer::Combine(a, b); });
  }

  Loops<2> lines;
  Divider by_lines;
  int64_t length;
  int64_t share_length;
  int64_t input_stride;
  int64_t output_stride;
  const T* input;
  T* output;
  State* totals = nullptr;  // By job, for all but each line's last share.
};

template <typename Reducer>
__global__ void TotalShares(Teams teams,
                            const __grid_constant__ Scan<Reducer> scan) {
  teams.ForEachJob([&](int64_t job, bool real) {
    const auto share = scan.ShareOf(job, real);
    auto total = Reducer::Identity();
#pragma unroll 1
    for (int64_t i = teams.rank(); i < share.length;
         i += kInFlight * teams.size()) {
      typename Reducer::State states[kInFlight];
#pragma unroll
      for (int j = 0; j < kInFlight; ++j)
        states[j] = share.Read(i + j * teams.size());
#pragma unroll
      for (const auto& state : states) total = Reducer::Combine(total, state);
    }
    total = scan.Pool(teams, total);
    if (real && teams.rank() == 0) scan.totals[job] = total;
  });
}

template <typename Reducer>
__global__ void ScanShares(Teams teams,
                           const __grid_constant__ Scan<Reducer> scan) {
  using State = typename Reducer::State;
  teams.ForEachJob([&](int64_t job, bool real) {
    const auto share = scan.ShareOf(job, real);
    State carry = Reducer::Identity();
#pragma unroll 8
    for (int64_t i = teams.rank(); i < share.index; i += teams.size()) {
      carry = Reducer::Combine(
          carry, scan.totals[i * scan.lines.iterations + share.line]);
    }
    carry = scan.Pool(teams, carry);

    // Every team of a warp takes as many steps, as they shuffle together.
#pragma unroll 1
    for (int64_t first = 0; first < scan.share_length;
         first += kInFlight * teams.size()) {
      const auto place = [&](int j) {
        return first + j * teams.size() + teams.rank();
      };
      State states[kInFlight];
#pragma unroll
      for (int j = 0; j < kInFlight; ++j) states[j] = share.Read(place(j));
#pragma unroll 1
      for (int distance = 1; distance < teams.size(); distance *= 2) {
#pragma unroll
        for (State& state : states) {
          const State before = FromLane(state, max(Lane() - distance, 0));
          if (teams.rank() >= distance) state = Reducer::Combine(before, state);
        }
      }
#pragma unroll
      for (int j = 0; j < kInFlight; ++j) {
        const State result = Reducer::Combine(carry, states[j]);
        if (place(j) < share.length) {
          share.output[place(j) * scan.output_stride] =
              Reducer::Finish(result, place(j));
        }
        carry = FromLane(result, Lane() | (teams.size() - 1));
      }
    }
  });
}

template <typename Reducer>
absl::Status LaunchScan(const KernelCall& call) {
  using T = typename Reducer::Result;
  using State = typename Reducer::State;
  const AxisPlan plan(call);
  const int64_t lines = plan.lines.iterations();
  const int64_t length = plan.along.size;
  // If neighbouring lines lie together, neighbouring threads take them.
  const bool lines_are_closer =
      plan.along.strides[1] != 1 && plan.lines.inner().size >= kWarpThreads;
  const int team_size =
      lines_are_closer
          ? 1
          : Teams::SizeFor(lines, length, /*adjacent=*/true, kWarpThreads);
  const int64_t step = int64_t{kInFlight} * team_size;
  // A team reads the totals before its share, so those must not outnumber the
  // share's elements. No memory is reserved for them, so they must fit in the
  // workspace.
  const int64_t most_shares = std::min(
      {kThreadsToFillGpu / team_size / lines, length / (4 * step),
       static_cast<int64_t>(std::sqrt(length)),
       call.resources.workspace_limit() / int64_t{sizeof(State)} / lines});
  const int64_t share_length =
      CeilDiv(length, std::max<int64_t>(most_shares, 1) * step) * step;
  const int64_t jobs = CeilDiv(length, share_length) * lines;

  Scan<Reducer> scan = {
      .lines = Loops<2>(plan.lines),
      .by_lines = Divider(lines),
      .length = length,
      .share_length = share_length,
      .input_stride = plan.along.strides[0],
      .output_stride = plan.along.strides[1],
      .input = reinterpret_cast<const T*>(call.inputs[0]->data()),
      .output = reinterpret_cast<T*>(call.outputs[0].data())};
  if (const int64_t totals = jobs - lines; totals > 0) {
    FARHAND_ASSIGN_OR_RETURN(std::byte* const scratch,
                             Scratch(call, totals * int64_t{sizeof(State)}));
    scan.totals = reinterpret_cast<State*>(scratch);
    FARHAND_RETURN_IF_ERROR(
        Teams(totals, team_size)
            .Launch(TotalShares<Reducer>, StreamOf(call), scan));
  }
  return Teams(jobs, team_size)
      .Launch(ScanShares<Reducer>, StreamOf(call), scan);
}

template <template <typename> class Reducer>
absl::Status Accumulate(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  return VisitRealDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (std::same_as<typename Reducer<T>::Result, T>) {
      return LaunchScan<Reducer<T>>(call);
    } else {
      return absl::InternalError(
          "the op's rule let through a dtype that was not promoted");
    }
  });
}

}  // namespace

absl::Status CumulativeSum(const KernelCall& call) {
  return Accumulate<reducers::Sum>(call);
}

absl::Status CumulativeProd(const KernelCall& call) {
  return Accumulate<reducers::Prod>(call);
}

}  // namespace farhand::internal::cuda
