#include <bit>

#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/index_kernels.h"
#include "kernels/cuda/last_positions.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/plans.h"
#include "kernels/scratch.h"

namespace farhand::internal::cuda {
namespace {

// Reads the indices into one axis, and checks them.
struct Indices {
  static absl::StatusOr<Indices> Of(const KernelCall& call,
                                    const StridedTensor& tensor,
                                    int64_t axis_size) {
    FARHAND_ASSIGN_OR_RETURN(
        ErrorWord* const error,
        call.launch->NewErrorWord(
            [axis_size](int64_t index) { return BadIndex(index, axis_size); }));
    return Indices{reinterpret_cast<const int64_t*>(tensor.data()), axis_size,
                   error};
  }

  // Counts from the start of the axis. If the index is out of bounds, this
  // reports the error and returns a negative number.
  __device__ int64_t Read(int64_t offset) const {
    const int64_t given = data[offset];
    if (given >= -axis_size && given < axis_size)
      return given < 0 ? given + axis_size : given;
    error->value = given;
    error->failed = 1;
    return -1;
  }

  const int64_t* data;
  int64_t axis_size;
  ErrorWord* error;
};

// What the loops of NestPicks() walk.
enum PickArray {
  kInTensor,   // The indexed tensor, at index 0 of the indexed axis.
  kInIndices,  // The tensor of indices.
  kPosition,   // The count of indices before this one, in row-major order.
  kPickArrays
};

// Walks the picked elements in the order of a gather's output.
LoopNest NestPicks(const GatherPlan& plan) {
  LoopNest nest;
  for (const LoopNest::Loop& loop : plan.outer.loops()) nest.Nest(loop);
  int64_t positions = plan.indices.iterations();
  for (const LoopNest::Loop& loop : plan.indices.loops()) {
    positions /= loop.size;
    nest.Nest({loop.size, {0, loop.strides[0], positions}});
  }
  for (const LoopNest::Loop& loop : plan.inner.loops()) nest.Nest(loop);
  return nest;
}

// Also fills `last`, if that has any slots.
__global__ void CheckIndices(const __grid_constant__ Loops<1> loops,
                             Indices indices, LastPositions last) {
  for (int64_t position = ThreadIndex(); position < loops.iterations;
       position += GridStride()) {
    const int64_t index = indices.Read(loops.At(position)[0]);
    if (last.size == 0) continue;
    if (index < 0) {
      last.any_bad() = 1;
    } else {
      atomicMax(last.Of(index), static_cast<unsigned long long>(position + 1));
    }
  }
}

absl::Status LaunchCheck(const KernelCall& call, const GatherPlan& plan,
                         const Indices& indices, LastPositions last = {}) {
  return LaunchThreads(CheckIndices, plan.indices.iterations(), StreamOf(call),
                       Loops<1>(plan.indices), indices, last);
}

// A thread of a gather moves a unit of 2^n elements in one access. Returns the
// largest n for which units are contiguous, and aligned for any index.
int UnitBits(const KernelCall& call, const LoopNest& picks,
             int64_t axis_stride) {
  const LoopNest::Loop& inner = picks.inner();
  if (inner.strides[kInTensor] != 1) return 0;
  const int64_t width = ByteWidth(call.outputs[0].dtype());
  // Its lowest set bit is the largest power of two that divides every term.
  uint64_t terms = kMaxPackBytes | inner.size * width | axis_stride * width |
                   reinterpret_cast<uintptr_t>(call.inputs[0]->data()) |
                   reinterpret_cast<uintptr_t>(call.outputs[0].data());
  for (const LoopNest::Loop& loop : picks.loops()) {
    if (&loop != &inner) terms |= loop.strides[kInTensor] * width;
  }
  return std::countr_zero(terms / width);
}

// The loops and the stride count elements, not units.
template <typename Unit>
__global__ void GatherUnits(const __grid_constant__ Loops<kPickArrays> picks,
                            Indices indices, int64_t axis_stride, int unit_bits,
                            Unit* out, const Unit* source) {
  for (int64_t i = ThreadIndex(); i < picks.iterations >> unit_bits;
       i += GridStride()) {
    const auto at = picks.At(i << unit_bits);
    const int64_t index = indices.Read(at[kInIndices]);
    Unit unit = {};
    if (index >= 0)
      unit = source[(at[kInTensor] + index * axis_stride) >> unit_bits];
    out[i] = unit;
  }
}

template <typename Bits>
__global__ void ScatterPicks(const __grid_constant__ Loops<kPickArrays> picks,
                             const __grid_constant__ Loops<1> update_loops,
                             Indices indices, int64_t axis_stride,
                             LastPositions last, Bits* out,
                             const Bits* updates) {
  if (last.any_bad() != 0) return;  // A refused write changes nothing.
  for (int64_t i = ThreadIndex(); i < picks.iterations; i += GridStride()) {
    const auto at = picks.At(i);
    const int64_t index = indices.Read(at[kInIndices]);
    if (static_cast<int64_t>(*last.Of(index)) == at[kPosition] + 1)
      out[at[kInTensor] + index * axis_stride] = updates[update_loops.At(i)[0]];
  }
}

bool PicksNothing(const GatherPlan& plan) {
  return plan.outer.iterations() == 0 || plan.indices.iterations() == 0 ||
         plan.inner.iterations() == 0;
}

}  // namespace

absl::Status Gather(const KernelCall& call) {
  const StridedTensor& source = *call.inputs[0];
  const GatherPlan plan(source, *call.inputs[1], call.attrs);
  FARHAND_ASSIGN_OR_RETURN(const Indices indices,
                           Indices::Of(call, *call.inputs[1], plan.size));
  if (PicksNothing(plan)) return LaunchCheck(call, plan, indices);

  const LoopNest picks = NestPicks(plan);
  const int unit_bits = UnitBits(call, picks, plan.stride);
  return VisitWidth(
      int64_t{ByteWidth(source.dtype())} << unit_bits, [&]<typename Unit>() {
        return LaunchThreads(GatherUnits<Unit>, picks.iterations() >> unit_bits,
                             StreamOf(call), Loops<kPickArrays>(picks), indices,
                             plan.stride, unit_bits,
                             reinterpret_cast<Unit*>(call.outputs[0].data()),
                             reinterpret_cast<const Unit*>(source.data()));
      });
}

absl::Status ScatterIntoOutput(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  const GatherPlan plan(output, *call.inputs[2], call.attrs);
  FARHAND_ASSIGN_OR_RETURN(const Indices indices,
                           Indices::Of(call, *call.inputs[2], plan.size));
  if (PicksNothing(plan)) return LaunchCheck(call, plan, indices);

  FARHAND_ASSIGN_OR_RETURN(
      const LastPositions last,
      LastPositions::Make(call,
                          ScatterSlots(plan.indices.iterations(), plan.size)));
  FARHAND_RETURN_IF_ERROR(LaunchCheck(call, plan, indices, last));
  const Loops<kPickArrays> picks(NestPicks(plan));
  return VisitWidth(ByteWidth(output.dtype()), [&]<typename Bits>() {
    return LaunchThreads(ScatterPicks<Bits>, picks.iterations, StreamOf(call),
                         picks, Loops<1>(ScatterUpdates(call)), indices,
                         plan.stride, last,
                         reinterpret_cast<Bits*>(output.data()),
                         reinterpret_cast<const Bits*>(call.inputs[1]->data()));
  });
}

}  // namespace farhand::internal::cuda
