// top_k for a small k, without sorting. A warp reads a line once, and keeps the
// best elements so far in its registers. If the lines are few and long, each is
// cut into shares with a warp apiece, and a second kernel selects among the
// shares' best.

#include <cmath>
#include <limits>

#include "kernels/cuda/axis_kernels.h"
#include "kernels/cuda/team.cuh"
#include "kernels/plans.h"
#include "kernels/scratch.h"
#include "kernels/sort_key.h"

namespace farhand::internal::cuda {
namespace {

// An element of a line. The better of two is the lesser: it has the larger
// value, or an equal value and comes first.
template <typename Key>
struct Candidate {
  // Worse than any element.
  __device__ static Candidate None() {
    return {std::numeric_limits<Key>::max(),
            std::numeric_limits<int64_t>::max()};
  }

  __device__ bool operator<(const Candidate& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }

  __device__ Candidate OfLane(int lane) const {
    return {FromLane(key, lane), FromLane(index, lane)};
  }

  Key key;  // A descending SortKey().
  int64_t index;
};

template <typename T>
using CandidateOf =
    Candidate<std::conditional_t<(kSortKeyBits<T> > 32), uint64_t, uint32_t>>;

// The best `k` candidates that a warp has seen, in order. Lane n holds those of
// rank 2n and 2n + 1. The whole warp must call each method.
template <typename Candidate>
class Leaders {
 public:
  static_assert(kMaxGpuSelection <= 2 * kWarpThreads);

  __device__ explicit Leaders(int k) : k_(k) {}

  // Considers read(i) for each i from `begin` up to `end`.
  template <typename Read>
  __device__ void Consider(int64_t begin, int64_t end, Read read) {
    // Loading several before using any keeps the memory system busy.
    constexpr int kInFlight = 4;
#pragma unroll 1
    for (; begin < end; begin += kInFlight * kWarpThreads) {
      Candidate candidates[kInFlight];
#pragma unroll
      for (int j = 0; j < kInFlight; ++j) {
        // Lanes past the end read too, as a branch would delay the next load.
        const int64_t i = begin + j * kWarpThreads + Lane();
        const Candidate candidate = read(min(i, end - 1));
        candidates[j] = i < end ? candidate : Candidate::None();
      }
#pragma unroll
      for (int j = 0; j < kInFlight; ++j) Offer(candidates[j]);
    }
  }

  // Calls visit(rank, candidate) for those that the calling thread holds.
  template <typename Visit>
  __device__ void ForEachHeld(Visit visit) const {
    if (2 * Lane() < k_) visit(2 * Lane(), even_);
    if (2 * Lane() + 1 < k_) visit(2 * Lane() + 1, odd_);
  }

 private:
  // Takes a candidate from each lane. Most fall at the first comparison.
  __device__ void Offer(Candidate mine) {
    while (const unsigned lanes = __ballot_sync(kAllLanes, mine < last_)) {
      const int lane = __ffs(static_cast<int>(lanes)) - 1;
      Insert(mine.OfLane(lane));
      if (lane == Lane()) mine = Candidate::None();
    }
  }

  __device__ void Insert(Candidate added) {
    const Candidate before = odd_.OfLane(max(Lane() - 1, 0));
    if (added < even_) {
      odd_ = even_;
      even_ = added;
      if (Lane() > 0 && added < before) even_ = before;
    } else if (added < odd_) {
      odd_ = added;
    }
    Candidate last = even_;
    if (k_ % 2 == 0) last = odd_;
    last_ = last.OfLane((k_ - 1) / 2);
  }

  const int k_;
  Candidate even_ = Candidate::None();
  Candidate odd_ = Candidate::None();
  Candidate last_ = Candidate::None();  // Of rank k - 1, in every lane.
};

template <typename T>
struct Selection {
  // Writes the results for the line at these offsets.
  __device__ void Store(const Loops<2>::Offsets& line,
                        const Leaders<CandidateOf<T>>& leaders) const {
    leaders.ForEachHeld([&](int rank, CandidateOf<T> leader) {
      const int64_t place = line[1] + rank * output_stride;
      values[place] = input[line[0] + leader.index * input_stride];
      indices[place] = leader.index;
    });
  }

  Loops<2> lines;
  int64_t length;
  int64_t input_stride;
  int64_t output_stride;
  int k;
  int64_t shares;  // Of each line.
  int64_t share_length;
  Divider by_shares;
  const T* input;
  T* values;
  int64_t* indices;
  // If a line has several shares, the best `k` of each.
  CandidateOf<T>* finalists = nullptr;
};

template <typename T>
__global__ void SelectInShares(Teams warps,
                               const __grid_constant__ Selection<T> work) {
  warps.ForEachJob([&](int64_t job, bool real) {
    if (!real) return;
    const int64_t line = work.by_shares.Divide(job);
    const int64_t begin = (job - line * work.shares) * work.share_length;
    const auto at = work.lines.At(line);
    Leaders<CandidateOf<T>> leaders(work.k);
    leaders.Consider(
        begin, min(begin + work.share_length, work.length), [&](int64_t i) {
          const uint64_t key = SortKey(
              work.input + at[0] + i * work.input_stride, /*descending=*/true);
          return CandidateOf<T>{static_cast<decltype(CandidateOf<T>::key)>(key),
                                i};
        });
    if (work.shares == 1) return work.Store(at, leaders);
    leaders.ForEachHeld([&](int rank, CandidateOf<T> leader) {
      work.finalists[job * work.k + rank] = leader;
    });
  });
}

template <typename T>
__global__ void SelectAmongShares(Teams warps,
                                  const __grid_constant__ Selection<T> work) {
  warps.ForEachJob([&](int64_t line, bool real) {
    if (!real) return;
    const int64_t count = work.shares * work.k;
    Leaders<CandidateOf<T>> leaders(work.k);
    leaders.Consider(line * count, (line + 1) * count,
                     [&](int64_t i) { return work.finalists[i]; });
    work.Store(work.lines.At(line), leaders);
  });
}

// How many shares to cut each line into, given room for so many finalists.
int64_t CountShares(int64_t lines, int64_t length, int k, int64_t room) {
  constexpr int64_t kShortestShare = 1024;
  // With this many, a warp of either kernel reads as much.
  const auto balanced = static_cast<int64_t>(std::sqrt(length / k));
  return std::max<int64_t>(
      1,
      std::min({balanced, length / kShortestShare,
                kThreadsToFillGpu / kWarpThreads / lines, room / k / lines}));
}

template <typename T>
absl::Status Select(const KernelCall& call, const AxisPlan& plan) {
  constexpr int64_t kFinalistBytes = sizeof(CandidateOf<T>);
  const int64_t lines = plan.lines.iterations();
  const auto k = static_cast<int>(call.outputs[0].spec.elements() / lines);
  const int64_t shares =
      CountShares(lines, plan.along.size, k,
                  call.resources.workspace_limit() / kFinalistBytes);
  Selection<T> work = {
      .lines = Loops<2>(plan.lines),
      .length = plan.along.size,
      .input_stride = plan.along.strides[0],
      .output_stride = plan.along.strides[1],
      .k = k,
      .shares = shares,
      .share_length = CeilDiv(plan.along.size, shares),
      .by_shares = Divider(shares),
      .input = reinterpret_cast<const T*>(call.inputs[0]->data()),
      .values = reinterpret_cast<T*>(call.outputs[0].data()),
      .indices = reinterpret_cast<int64_t*>(call.outputs[1].data())};
  if (shares > 1) {
    FARHAND_ASSIGN_OR_RETURN(
        std::byte* const scratch,
        Scratch(call, lines * shares * k * kFinalistBytes));
    work.finalists = reinterpret_cast<CandidateOf<T>*>(scratch);
  }
  FARHAND_RETURN_IF_ERROR(Teams(lines * shares, kWarpThreads)
                              .Launch(SelectInShares<T>, StreamOf(call), work));
  if (shares == 1) return absl::OkStatus();
  return Teams(lines, kWarpThreads)
      .Launch(SelectAmongShares<T>, StreamOf(call), work);
}

}  // namespace

absl::Status TopKBySelection(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const AxisPlan plan(call);
  return VisitRealDType(call.inputs[0]->dtype(),
                        [&]<typename T>() { return Select<T>(call, plan); });
}

}  // namespace farhand::internal::cuda
