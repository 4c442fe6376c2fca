// matmul through cuBLAS, which accumulates 16-bit floats in float32 and is
// never allowed TF32.

#include <array>

#include "base/errors.h"
#include "device/cuda/cublas.h"
#include "kernels/cuda/cuda_kernels.h"
#include "kernels/gemm_plan.h"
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

// Where the GEMM finds an operand, after any copy that the plan asks for.
absl::StatusOr<const std::byte*> Prepare(const KernelCall& call,
                                         const StridedTensor& tensor,
                                         const GemmPlan::Operand& operand) {
  if (!operand.copy) return tensor.data();
  const auto& [shape, from, to] = *operand.copy;
  const DType dtype = tensor.dtype();
  FARHAND_ASSIGN_OR_RETURN(
      const BufferPtr buffer,
      Temporary(call, NumElements(shape) * ByteWidth(dtype)));
  FARHAND_RETURN_IF_ERROR(Copy(shape, {buffer->data(), dtype, to},
                               {tensor.data(), dtype, from}, StreamOf(call)));
  return buffer->data();
}

cublasOperation_t OperationFor(const BlasLayout& layout) {
  return layout.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

absl::Status Gemm(const KernelCall& call, const GemmPlan& plan,
                  const std::byte* a, const std::byte* b) {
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
  const int64_t width = ByteWidth(dtype);
  std::byte* const c = call.outputs[0].data();

  absl::Status status;
  plan.calls.ForEach([&](const LoopNest::Offsets& at) {
    // cuBLAS is column-major, and so sees transposes: c' = b' a'.
    status.Update(cublas->Check(
        "cublasGemmStridedBatchedEx",
        cublas->gemm_strided_batched(
            handle, OperationFor(plan.b.layout), OperationFor(plan.a.layout),
            plan.n, plan.m, plan.k, one, b + at[1] * width, type,
            plan.b.layout.leading_dimension, plan.batch.strides[1],
            a + at[0] * width, type, plan.a.layout.leading_dimension,
            plan.batch.strides[0], zero, c + at[2] * width, type, plan.n,
            plan.batch.strides[2], plan.batch.size,
            wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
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

  const std::optional<GemmPlan> plan =
      GemmPlan::For(*call.inputs[0], *call.inputs[1]);
  if (!plan) return Invalid("a matrix dimension is too large for cuBLAS");
  FARHAND_ASSIGN_OR_RETURN(const std::byte* const a,
                           Prepare(call, *call.inputs[0], plan->a));
  FARHAND_ASSIGN_OR_RETURN(const std::byte* const b,
                           Prepare(call, *call.inputs[1], plan->b));
  return Gemm(call, *plan, a, b);
}

}  // namespace

void AddMatrixKernels(KernelTable& table) {
  table.emplace("matmul", OnDevice<MatMul>);
}

}  // namespace farhand::internal::cuda
