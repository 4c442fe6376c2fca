// Sorts, through CUB. The lines are laid end to end in scratch memory, so that
// one pass serves any number of them, of any length.

#include <bit>

#include "kernels/cuda/axis_kernels.h"
#include "kernels/cuda/cub_algorithms.h"
#include "kernels/cuda/grid.cuh"
#include "kernels/plans.h"
#include "kernels/sort_key.h"
#include "ops/op_def.h"

namespace farhand::internal::cuda {
namespace {

// Walks the input and the output, line after line.
Loops<2> LineByLine(const AxisPlan& plan) {
  LoopNest nest = plan.lines;
  nest.Nest(plan.along);
  return Loops<2>(nest);
}

// Room for `count` arrays of 8-byte elements and CUB's own storage.
struct Arrays {
  static absl::StatusOr<Arrays> Get(const KernelCall& call, int count,
                                    size_t cub_bytes) {
    const int64_t pitch =
        CeilDiv(call.inputs[0]->spec.elements() * 8, 256) * 256;
    FARHAND_ASSIGN_OR_RETURN(
        std::byte* const scratch,
        Scratch(call, count * pitch + static_cast<int64_t>(cub_bytes)));
    return Arrays{scratch, pitch, scratch + count * pitch};
  }

  template <typename T>
  T* at(int index) const {
    return reinterpret_cast<T*>(start + index * pitch);
  }

  std::byte* start;
  int64_t pitch;
  void* cub_storage;
};

template <typename T>
__global__ void LoadKeys(const __grid_constant__ Loops<2> loops,
                         bool descending, uint64_t* keys, int64_t* positions,
                         const T* input) {
  for (int64_t i = ThreadIndex(); i < loops.iterations; i += GridStride()) {
    keys[i] = SortKey(input + loops.At(i)[0], descending);
    positions[i] = i;
  }
}

__global__ void KeyByLine(int64_t count, Divider length, uint64_t* keys,
                          const int64_t* positions) {
  for (int64_t i = ThreadIndex(); i < count; i += GridStride())
    keys[i] = length.Divide(positions[i]);
}

// Takes the first `kept` of each sorted line, which is `count` in all. Either
// output may be null.
template <typename Bits>
__global__ void StoreSorted(const __grid_constant__ Loops<2> loops,
                            int64_t count, int64_t length, int64_t kept,
                            Divider by_kept, const int64_t* positions,
                            Bits* values, int64_t* indices, const Bits* input) {
  for (int64_t i = ThreadIndex(); i < count; i += GridStride()) {
    const int64_t line = by_kept.Divide(i);
    const int64_t rank = i + line * (length - kept);
    const int64_t place = loops.At(rank)[1];
    if (indices != nullptr) indices[place] = positions[rank] - line * length;
    if (values != nullptr) values[place] = input[loops.At(positions[rank])[0]];
  }
}

// For each place, line after line, the position of the element that belongs
// there. Radix sort is stable: sorting by value and then by line does it.
absl::StatusOr<const int64_t*> SortedPositions(const KernelCall& call,
                                               const AxisPlan& plan,
                                               const Loops<2>& loops,
                                               bool descending) {
  cudaStream_t stream = StreamOf(call);
  const int64_t count = loops.iterations;
  Pairs pairs = {};
  Pairs spare = {};
  size_t cub_bytes = 0;  // All 64 bits need the most.
  FARHAND_CUDA_OR_RETURN(SortPairs, nullptr, cub_bytes, pairs, spare, count, 64,
                         stream);
  FARHAND_ASSIGN_OR_RETURN(const Arrays arrays,
                           Arrays::Get(call, 4, cub_bytes));
  pairs = {arrays.at<uint64_t>(0), arrays.at<int64_t>(1)};
  spare = {arrays.at<uint64_t>(2), arrays.at<int64_t>(3)};
  const auto sort = [&](int bits) {
    return FARHAND_CUDA(SortPairs, arrays.cub_storage, cub_bytes, pairs, spare,
                        count, bits, stream);
  };

  FARHAND_RETURN_IF_ERROR(
      VisitRealDType(call.inputs[0]->dtype(), [&]<typename T>() {
        const absl::Status loaded = LaunchThreads(
            LoadKeys<T>, count, stream, loops, descending, pairs.keys,
            pairs.values, reinterpret_cast<const T*>(call.inputs[0]->data()));
        return loaded.ok() ? sort(kSortKeyBits<T>) : loaded;
      }));
  if (const auto lines = static_cast<uint64_t>(plan.lines.iterations());
      lines > 1) {
    FARHAND_RETURN_IF_ERROR(LaunchThreads(KeyByLine, count, stream, count,
                                          Divider(plan.along.size), pairs.keys,
                                          pairs.values));
    FARHAND_RETURN_IF_ERROR(sort(static_cast<int>(std::bit_width(lines - 1))));
  }
  return pairs.values;
}

absl::Status SortInto(const KernelCall& call, bool descending,
                      std::byte* values, std::byte* indices) {
  const int64_t count = call.outputs[0].spec.elements();
  if (count == 0) return absl::OkStatus();
  const AxisPlan plan(call);
  const Loops<2> loops = LineByLine(plan);
  FARHAND_ASSIGN_OR_RETURN(const int64_t* const positions,
                           SortedPositions(call, plan, loops, descending));
  const int64_t kept = count / plan.lines.iterations();
  return VisitWidth(ByteWidth(call.inputs[0]->dtype()), [&]<typename Bits>() {
    return LaunchThreads(StoreSorted<Bits>, count, StreamOf(call), loops, count,
                         plan.along.size, kept, Divider(kept), positions,
                         reinterpret_cast<Bits*>(values),
                         reinterpret_cast<int64_t*>(indices),
                         reinterpret_cast<const Bits*>(call.inputs[0]->data()));
  });
}

bool IsDescending(const KernelCall& call) {
  return FindScalarAttr<bool>(call.attrs, "descending").value_or(false);
}

}  // namespace

absl::Status Sort(const KernelCall& call) {
  return SortInto(call, IsDescending(call), call.outputs[0].data(), nullptr);
}

absl::Status ArgSort(const KernelCall& call) {
  return SortInto(call, IsDescending(call), nullptr, call.outputs[0].data());
}

absl::Status TopKBySorting(const KernelCall& call) {
  return SortInto(call, /*descending=*/true, call.outputs[0].data(),
                  call.outputs[1].data());
}

}  // namespace farhand::internal::cuda
