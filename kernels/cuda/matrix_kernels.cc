// matmul through cuBLAS, which accumulates 16-bit floats in float32 and is
// never allowed TF32.

#include <array>

#include "base/errors.h"
#include "device/cuda/cublas.h"
#include "kernels/cuda/cuda_kernels.h"
#include "kernels/plans.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::cuda {
namespace {

cudaDataType DataType(DType dtype) {
  switch (dtype) {
    case DType::kFloat16:
      return CUDA_R_16F;
    case DType::kBFloat16:
      return CUDA_R_16BF;
    case DType::kFloat32:
      return CUDA_R_32F;
    case DType::kFloat64:
      return CUDA_R_64F;
    case DType::kComplex64:
      return CUDA_C_32F;
    default:
      return CUDA_C_64F;
  }
}

absl::StatusOr<StridedTensor> RowMajorCopy(const KernelCall& call,
                                           const StridedTensor& tensor) {
  FARHAND_ASSIGN_OR_RETURN(BufferPtr buffer,
                           Temporary(call, tensor.spec.bytes()));
  StridedTensor copy = StridedTensor::RowMajor(tensor.spec, std::move(buffer));
  FARHAND_RETURN_IF_ERROR(Copy(tensor.shape(), ArrayRef::Of(copy),
                               ArrayRef::Of(tensor), StreamOf(call)));
  return copy;
}

absl::Status Gemm(const KernelCall& call) {
  const MatMulPlan plan(call);
  const std::optional<BlasLayout> left =
      BlasLayout::Of(plan.first.a, plan.first.m, plan.first.k);
  const std::optional<BlasLayout> right =
      BlasLayout::Of(plan.first.b, plan.first.k, plan.first.n);
  if (!left || !right)
    return Invalid("a matrix dimension is too large for cuBLAS");
  FARHAND_ASSIGN_OR_RETURN(const Cublas* const cublas, Cublas::Get());
  FARHAND_ASSIGN_OR_RETURN(
      cublasHandle_t handle,
      CudaHandles::Of(call.resources).Blas(call.resources, StreamOf(call)));

  // Each reads as a real or as a complex number, whichever is wanted.
  alignas(16) static constexpr std::array<float, 4> kFloats = {1, 0, 0, 0};
  alignas(16) static constexpr std::array<double, 4> kDoubles = {1, 0, 0, 0};
  const DType dtype = call.outputs[0].dtype();
  const bool wide = PartWidth(dtype) == 8;
  const void* const one =
      wide ? static_cast<const void*>(kDoubles.data()) : kFloats.data();
  const void* const zero =
      wide ? static_cast<const void*>(&kDoubles[2]) : &kFloats[2];
  const cudaDataType type = DataType(dtype);
  const LoopNest::Loop& batch = plan.batch.inner();

  absl::Status status;
  plan.batch.ForEachRow([&](const LoopNest::Offsets& offsets) {
    const auto [m, n, k, a, b, c] = plan.At(offsets);
    // cuBLAS is column-major, and so sees transposes: c' = b' a'.
    status.Update(cublas->Check(
        "cublasGemmStridedBatchedEx",
        cublas->gemm_strided_batched(
            handle, right->transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
            left->transposed ? CUBLAS_OP_T : CUBLAS_OP_N, n, m, k, one, b.data,
            type, right->leading_dimension, batch.strides[1], a.data, type,
            left->leading_dimension, batch.strides[0], zero, c.data, type, n,
            m * n, batch.size, wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
            CUBLAS_GEMM_DEFAULT)));
  });
  return status;
}

absl::Status MatMul(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  if (output.spec.elements() == 0) return absl::OkStatus();
  if (call.inputs[0]->shape().back() == 0)
    return FARHAND_CUDA(cudaMemsetAsync, output.data(), 0, output.spec.bytes(),
                        StreamOf(call));

  std::array<StridedTensor, 2> operands = {*call.inputs[0], *call.inputs[1]};
  for (StridedTensor& operand : operands) {
    if (BlasCanRead(operand)) continue;
    FARHAND_ASSIGN_OR_RETURN(operand, RowMajorCopy(call, operand));
  }
  return Gemm({call.attrs,
               {&operands[0], &operands[1]},
               call.outputs,
               call.resources,
               call.scratch,
               call.launch});
}

}  // namespace

void AddMatrixKernels(KernelTable& table) {
  table.emplace("matmul", OnDevice<MatMul>);
}

}  // namespace farhand::internal::cuda
