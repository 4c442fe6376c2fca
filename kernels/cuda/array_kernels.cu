// Kernels that move elements without computing on them.

#include <cstring>

#include "kernels/cuda/index_kernels.h"
#include "kernels/cuda/map.cuh"
#include "kernels/cuda/transpose.cuh"
#include "kernels/plans.h"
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
  return VisitWidth(ByteWidth(dtype), [&]<typename Bits>() {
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

absl::Status Scatter(const KernelCall& call) {
  if (!IsInPlace(call)) FARHAND_RETURN_IF_ERROR(PackInput(call));
  return ScatterIntoOutput(call);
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
    return VisitWidth(ByteWidth(to.dtype), [&]<typename Bits>() {
      if (const auto transposition = Transposition::Of(nest)) {
        return Transpose(*transposition, reinterpret_cast<Bits*>(to.data),
                         reinterpret_cast<const Bits*>(from.data), stream);
      }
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
