// Kernels that move elements without computing on them.

#include <cstring>

#include "kernels/cuda/map.cuh"
#include "kernels/plans.h"
#include "kernels/scratch.h"
#include "ops/op_def.h"

namespace farhand::internal::cuda {
namespace {

struct Same {
  template <typename Bits>
  __device__ Bits operator()(const Bits& bits) const {
    return bits;
  }
};

template <typename To>
struct ConvertTo {
  template <typename From>
  __device__ To operator()(const From& element) const {
    return Convert<To>(Load(&element));
  }
};

template <typename Bits>
struct Constant {
  __device__ Bits operator()() const { return bits; }
  Bits bits;
};

absl::Status Fill(const KernelCall& call) {
  const DType dtype = call.outputs[0].dtype();
  const ElementBytes element =
      ScalarAsElement(*FindAttr<Scalar>(call.attrs, "value"), dtype);
  return VisitWidth(dtype, [&]<typename Bits>() {
    Constant<Bits> constant;
    std::memcpy(&constant.bits, element.data(), sizeof(Bits));
    return Map<Bits>(constant, call);
  });
}

// Writes the first input's elements in row-major order, as the output's dtype.
absl::Status PackInput(const KernelCall& call) {
  const StridedTensor& input = *call.inputs[0];
  const StridedTensor& output = call.outputs[0];
  return Copy(input.shape(),
              {output.data(), output.dtype(), RowMajorStrides(input.shape())},
              ArrayRef::Of(input), StreamOf(call));
}

absl::Status Concat(const KernelCall& call) {
  return ForEachConcatPart(
      call, [&](const StridedTensor& part, const ArrayRef& place) {
        return Copy(part.shape(), place, ArrayRef::Of(part), StreamOf(call));
      });
}

// A GatherPlan, as a kernel's parameter.
struct Picks {
  struct Pick {
    int64_t position;  // Among the indices.
    int64_t index;     // From the start of the axis; negative if out of bounds.
    int64_t offset;
  };

  Picks(const GatherPlan& plan, const StridedTensor& index_tensor)
      : size(plan.size),
        stride(plan.stride),
        index_data(reinterpret_cast<const int64_t*>(index_tensor.data())),
        outer(plan.outer),
        indices(plan.indices),
        inner(plan.inner) {}

  __host__ __device__ int64_t count() const {
    return outer.iterations * indices.iterations * inner.iterations;
  }

  __device__ int64_t Given(int64_t position) const {
    return index_data[indices.At(position)[0]];
  }
  __device__ int64_t Normalized(int64_t given) const {
    return given >= size ? -1 : given < 0 ? given + size : given;
  }

  __device__ Pick At(int64_t i) const {
    const int64_t row = i / inner.iterations;
    const int64_t position = row % indices.iterations;
    const int64_t index = Normalized(Given(position));
    if (index < 0) return {position, index, 0};
    return {position, index,
            outer.At(row / indices.iterations)[0] + index * stride +
                inner.At(i % inner.iterations)[0]};
  }

  int64_t size;
  int64_t stride;
  const int64_t* index_data;
  Loops<1> outer;
  Loops<1> indices;
  Loops<1> inner;
};

// For each index that occurs, one past its last position. It is a hash table,
// so that its size follows the indices and not the tensor.
struct LastPositions {
  struct Slot {
    unsigned long long key;  // The index plus one, or 0 while it is free.
    unsigned long long value;
  };

  // Claims a slot if the index has none. Some slot is always free.
  __device__ unsigned long long* Of(int64_t index) const {
    const auto key = static_cast<unsigned long long>(index + 1);
    for (uint64_t at = key * 0x9e3779b97f4a7c15 % size;; at = (at + 1) % size) {
      unsigned long long found = slots[at].key;
      if (found == 0) found = atomicCAS(&slots[at].key, 0ULL, key);
      if (found == 0 || found == key) return &slots[at].value;
    }
  }

  // Set if any index is out of bounds.
  __device__ unsigned long long& any_bad() const { return slots[size].value; }

  Slot* slots = nullptr;  // Zeroed, and one more than `size`.
  uint64_t size = 0;
};

// Also fills `last`, if that has any slots.
__global__ void CheckIndices(const __grid_constant__ Picks picks,
                             ErrorWord* error, LastPositions last) {
  for (int64_t position = ThreadIndex(); position < picks.indices.iterations;
       position += GridStride()) {
    const int64_t given = picks.Given(position);
    const int64_t index = picks.Normalized(given);
    if (index < 0) {
      error->value = given;
      error->failed = 1;
      if (last.size > 0) last.any_bad() = 1;
    } else if (last.size > 0) {
      atomicMax(last.Of(index), static_cast<unsigned long long>(position + 1));
    }
  }
}

absl::Status LaunchCheck(const KernelCall& call, const Picks& picks,
                         LastPositions last = {}) {
  FARHAND_ASSIGN_OR_RETURN(
      ErrorWord* const error,
      call.launch->NewErrorWord([size = picks.size](int64_t index) {
        return BadIndex(index, size);
      }));
  return LaunchThreads(CheckIndices, picks.indices.iterations, StreamOf(call),
                       picks, error, last);
}

template <typename Bits>
__global__ void GatherPicks(const __grid_constant__ Picks picks, Bits* out,
                            const Bits* source) {
  for (int64_t i = ThreadIndex(); i < picks.count(); i += GridStride()) {
    const Picks::Pick pick = picks.At(i);
    out[i] = pick.index < 0 ? Bits{} : source[pick.offset];
  }
}

absl::Status Gather(const KernelCall& call) {
  const Picks picks(GatherPlan(*call.inputs[0], *call.inputs[1], call.attrs),
                    *call.inputs[1]);
  FARHAND_RETURN_IF_ERROR(LaunchCheck(call, picks));
  return VisitWidth(call.outputs[0].dtype(), [&]<typename Bits>() {
    return LaunchThreads(GatherPicks<Bits>, picks.count(), StreamOf(call),
                         picks, reinterpret_cast<Bits*>(call.outputs[0].data()),
                         reinterpret_cast<const Bits*>(call.inputs[0]->data()));
  });
}

template <typename Bits>
__global__ void ScatterPicks(const __grid_constant__ Picks picks,
                             const __grid_constant__ Loops<1> update_loops,
                             LastPositions last, Bits* out,
                             const Bits* updates) {
  if (last.any_bad() != 0) return;  // A refused write changes nothing.
  for (int64_t i = ThreadIndex(); i < picks.count(); i += GridStride()) {
    const Picks::Pick pick = picks.At(i);
    if (static_cast<int64_t>(*last.Of(pick.index)) == pick.position + 1)
      out[pick.offset] = updates[update_loops.At(i)[0]];
  }
}

// Only the last of equal indices writes, so the result is the CPU's.
absl::Status Scatter(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  const Picks picks(GatherPlan(output, *call.inputs[2], call.attrs),
                    *call.inputs[2]);
  if (!IsInPlace(call)) FARHAND_RETURN_IF_ERROR(PackInput(call));
  if (picks.count() == 0) return LaunchCheck(call, picks);

  const int64_t slots = ScatterSlots(picks.indices.iterations, picks.size);
  const int64_t bytes = (slots + 1) * int64_t{sizeof(LastPositions::Slot)};
  FARHAND_ASSIGN_OR_RETURN(std::byte* const scratch, Scratch(call, bytes));
  FARHAND_CUDA_OR_RETURN(cudaMemsetAsync, scratch, 0, bytes, StreamOf(call));
  const LastPositions last = {reinterpret_cast<LastPositions::Slot*>(scratch),
                              static_cast<uint64_t>(slots)};
  FARHAND_RETURN_IF_ERROR(LaunchCheck(call, picks, last));
  return VisitWidth(output.dtype(), [&]<typename Bits>() {
    return LaunchThreads(ScatterPicks<Bits>, picks.count(), StreamOf(call),
                         picks, Loops<1>(ScatterUpdates(call)), last,
                         reinterpret_cast<Bits*>(output.data()),
                         reinterpret_cast<const Bits*>(call.inputs[1]->data()));
  });
}

absl::Status Assign(const KernelCall& call) {
  if (!IsInPlace(call)) FARHAND_RETURN_IF_ERROR(PackInput(call));
  const AssignPlan plan(call);
  return Copy(plan.shape, plan.to, plan.from, StreamOf(call));
}

}  // namespace

absl::Status Copy(absl::Span<const int64_t> shape, const ArrayRef& to,
                  const ArrayRef& from, cudaStream_t stream) {
  if (to.dtype == from.dtype) {
    const LoopNest nest(shape, {to, from});
    if (nest.loops().size() == 1 && nest.inner().size > 0 &&
        nest.inner().strides[0] == 1 && nest.inner().strides[1] == 1) {
      return FARHAND_CUDA(cudaMemcpyAsync, to.data, from.data,
                          nest.inner().size * ByteWidth(to.dtype),
                          cudaMemcpyDeviceToDevice, stream);
    }
    return VisitWidth(to.dtype, [&]<typename Bits>() {
      return Map<Bits, Bits>(Same(), shape, {to, from}, stream);
    });
  }
  return VisitRealDType(to.dtype, [&]<typename To>() {
    return VisitRealDType(from.dtype, [&]<typename From>() {
      return Map<To, From>(ConvertTo<To>(), shape, {to, from}, stream);
    });
  });
}

void AddArrayKernels(KernelTable& table) {
  table.insert({{"fill", OnDevice<Fill>},
                {"cast", OnDevice<PackInput>},
                {"contiguous", OnDevice<PackInput>},
                {"reshape", OnDevice<PackInput>},
                {"concat", OnDevice<Concat>},
                {"gather", OnDevice<Gather>},
                {"scatter", OnDevice<Scatter>},
                {"assign", OnDevice<Assign>}});
}

}  // namespace farhand::internal::cuda
