// Kernels that subscript a tensor with a mask. Each warp takes one share of the
// mask. The shares are counted first, to learn where their elements go.

#include <algorithm>

#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/index_kernels.h"
#include "kernels/cuda/integers.cuh"
#include "kernels/index_plans.h"
#include "kernels/scratch.h"

namespace farhand::internal::cuda {
namespace {

constexpr unsigned kWholeWarp = 0xffffffff;

// Reads whether elements of any dtype are not zero.
class Truths {
 public:
  explicit Truths(const ArrayRef& mask)
      : in_pairs_(KindOf(mask.dtype) == Kind::kComplex),
        parts_(mask.data, !in_pairs_                   ? mask.dtype
                          : PartWidth(mask.dtype) == 4 ? DType::kFloat32
                                                       : DType::kFloat64),
        magnitude_(IsInexact(mask.dtype)
                       ? (uint64_t{1} << (8 * PartWidth(mask.dtype) - 1)) - 1
                       : ~uint64_t{0}) {}

  __device__ bool operator[](int64_t offset) const {
    const int64_t bits = in_pairs_ ? parts_[2 * offset] | parts_[2 * offset + 1]
                                   : parts_[offset];
    return (bits & magnitude_) != 0;
  }

 private:
  bool in_pairs_;
  Integers parts_;
  uint64_t magnitude_;  // All bits but the sign of a float.
};

struct Shares {
  explicit Shares(const MaskPlan& plan)
      : truths(plan.mask),
        elements(plan.elements),
        size(kWarpThreads *
             std::max<int64_t>(4, CeilDiv(elements.iterations,
                                          kWarpThreads * kMaxMaskShares))),
        count(CeilDiv(elements.iterations, size)) {}

  // Calls visit(offset in the tensor, rank) for each chosen element of the
  // warp's share, where the first has rank `rank`. Returns the next rank.
  template <typename Visit>
  __device__ int64_t Walk(int64_t share, int64_t rank, Visit visit) const {
    const int lane = threadIdx.x % kWarpThreads;
    const int64_t end = std::min((share + 1) * size, elements.iterations);
    for (int64_t first = share * size; first < end; first += kWarpThreads) {
      const auto at = elements.At(first + lane);
      const bool chosen = first + lane < end && truths[at[0]];
      const unsigned votes = __ballot_sync(kWholeWarp, chosen);
      if (chosen) visit(at[1], rank + __popc(votes & ((1U << lane) - 1)));
      rank += __popc(votes);
    }
    return rank;
  }

  Truths truths;
  Loops<2> elements;
  int64_t size;
  int64_t count;
  // How many elements are chosen before each share, and then in all.
  int64_t* ranks = nullptr;
};

__global__ void CountShares(const __grid_constant__ Shares shares) {
  const int64_t share = ThreadIndex() / kWarpThreads;
  if (share >= shares.count) return;
  const int64_t chosen = shares.Walk(share, 0, [](int64_t, int64_t) {});
  if (threadIdx.x % kWarpThreads == 0) shares.ranks[share] = chosen;
}

// One block replaces each count by the sum of those before it. With an `error`,
// it checks their total.
__global__ void RankShares(int64_t* counts, int count, int64_t* total,
                           int64_t expected, ErrorWord* error) {
  __shared__ int64_t sums[kBlockThreads];
  const int thread = static_cast<int>(threadIdx.x);
  const int each = (count + kBlockThreads - 1) / kBlockThreads;
  const int begin = std::min(thread * each, count);
  const int end = std::min(begin + each, count);
  int64_t sum = 0;
  for (int i = begin; i < end; ++i) sum += counts[i];
  sums[thread] = sum;
  __syncthreads();

  const bool last = thread == kBlockThreads - 1;
  if (begin == end && !last) return;
  int64_t rank = 0;
  for (int i = 0; i < thread && i * each < count; ++i) rank += sums[i];
  for (int i = begin; i < end; ++i) {
    const int64_t own = counts[i];
    counts[i] = rank;
    rank += own;
  }
  if (!last) return;
  *total = rank;
  if (error != nullptr && rank != expected) {
    error->value = rank;
    error->failed = 1;
  }
}

// Does nothing unless the mask chooses `expected` elements.
template <typename Move>
__global__ void MoveChosen(const __grid_constant__ Shares shares,
                           int64_t expected, Move move) {
  const int64_t share = ThreadIndex() / kWarpThreads;
  if (share < shares.count && shares.ranks[shares.count] == expected)
    shares.Walk(share, shares.ranks[share], move);
}

// One value needs no ranks, and so no count.
template <typename Bits>
__global__ void FillChosen(const __grid_constant__ Loops<2> elements,
                           Truths truths, Bits* tensor, const Bits* value) {
  for (int64_t i = ThreadIndex(); i < elements.iterations; i += GridStride()) {
    const auto at = elements.At(i);
    if (truths[at[0]]) tensor[at[1]] = *value;
  }
}

struct NotePosition {
  __device__ void operator()(int64_t position, int64_t rank) const {
    out[rank] = position;
  }
  int64_t* out;
};

template <typename Bits>
struct ReadChosen {
  __device__ void operator()(int64_t offset, int64_t rank) const {
    out[rank] = tensor[offset];
  }
  Bits* out;
  const Bits* tensor;
};

template <typename Bits>
struct WriteChosen {
  __device__ void operator()(int64_t offset, int64_t rank) const {
    tensor[offset] = values[rank * stride];
  }
  Bits* tensor;
  const Bits* values;
  int64_t stride;
};

// Each share then has its count in the place of its rank.
absl::StatusOr<Shares> LaunchCount(const KernelCall& call,
                                   const MaskPlan& plan) {
  Shares shares(plan);
  FARHAND_ASSIGN_OR_RETURN(
      std::byte* const scratch,
      Scratch(call, (shares.count + 1) * int64_t{sizeof(int64_t)}));
  shares.ranks = reinterpret_cast<int64_t*>(scratch);
  FARHAND_RETURN_IF_ERROR(LaunchThreads(
      CountShares, shares.count * kWarpThreads, StreamOf(call), shares));
  return shares;
}

template <typename Move>
absl::Status LaunchMove(const KernelCall& call, const MaskPlan& plan,
                        int64_t expected, Move move) {
  FARHAND_ASSIGN_OR_RETURN(
      ErrorWord* const error,
      call.launch->NewErrorWord(
          [expected](int64_t chosen) { return WrongCount(chosen, expected); }));
  FARHAND_ASSIGN_OR_RETURN(const Shares shares, LaunchCount(call, plan));
  FARHAND_RETURN_IF_ERROR(
      LaunchThreads(RankShares, kBlockThreads, StreamOf(call), shares.ranks,
                    static_cast<int>(shares.count), shares.ranks + shares.count,
                    expected, error));
  return LaunchThreads(MoveChosen<Move>, shares.count * kWarpThreads,
                       StreamOf(call), shares, expected, move);
}

absl::Status CountNonzero(const KernelCall& call) {
  FARHAND_ASSIGN_OR_RETURN(
      const Shares shares,
      LaunchCount(call, MaskPlan::ForPositions(*call.inputs[0])));
  return LaunchThreads(RankShares, kBlockThreads, StreamOf(call), shares.ranks,
                       static_cast<int>(shares.count),
                       reinterpret_cast<int64_t*>(call.outputs[0].data()),
                       int64_t{0}, static_cast<ErrorWord*>(nullptr));
}

absl::Status Nonzero(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  return LaunchMove(call, MaskPlan::ForPositions(*call.inputs[0]),
                    output.shape()[0],
                    NotePosition{reinterpret_cast<int64_t*>(output.data())});
}

absl::Status Compress(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  const MaskPlan plan = MaskPlan::ForRead(call);
  return VisitWidth(ByteWidth(output.dtype()), [&]<typename Bits>() {
    return LaunchMove(
        call, plan, output.shape()[0],
        ReadChosen<Bits>{reinterpret_cast<Bits*>(output.data()),
                         reinterpret_cast<const Bits*>(plan.tensor)});
  });
}

absl::Status PlaceWhere(const KernelCall& call) {
  FARHAND_RETURN_IF_ERROR(StartFromFirstInput(call));
  const StridedTensor& values = *call.inputs[1];
  const MaskPlan plan = MaskPlan::ForWrite(call);
  return VisitWidth(ByteWidth(values.dtype()), [&]<typename Bits>() {
    Bits* const tensor = reinterpret_cast<Bits*>(plan.tensor);
    const auto* const first = reinterpret_cast<const Bits*>(values.data());
    if (values.spec.rank() == 1) {
      return LaunchMove(call, plan, values.shape()[0],
                        WriteChosen<Bits>{tensor, first, values.strides()[0]});
    }
    return LaunchThreads(FillChosen<Bits>, plan.elements.iterations(),
                         StreamOf(call), Loops<2>(plan.elements),
                         Truths(plan.mask), tensor, first);
  });
}

}  // namespace

void AddMaskKernels(KernelTable& table) {
  table.insert({{"_count_nonzero", OnDevice<CountNonzero>},
                {"_nonzero", OnDevice<Nonzero>},
                {"_compress", OnDevice<Compress>},
                {"_place_where", OnDevice<PlaceWhere>}});
}

}  // namespace farhand::internal::cuda
