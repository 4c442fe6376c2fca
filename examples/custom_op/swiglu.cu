// A worker with one more op: acme.swiglu(gate, x) = silu(beta gate) x. It
// compiles as CUDA, or as plain C++ for a worker without the GPU kernel.

#include <cmath>

#include "tools/worker_main.h"

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

namespace {

using farhand::CustomCall;
using farhand::TensorType;

absl::StatusOr<std::vector<TensorType>> Rule(
    absl::Span<const TensorType> inputs, const farhand::Attrs& attrs) {
  if (inputs.size() != 2 || inputs[0] != inputs[1] ||
      inputs[0].dtype != farhand::DType::kFloat32)
    return absl::InvalidArgumentError("takes two float32 tensors of one shape");
  for (const auto& [name, value] : attrs) {
    const auto* const number = std::get_if<farhand::Scalar>(&value);
    if (name != "beta" || number == nullptr ||
        !std::holds_alternative<double>(number->value()))
      return absl::InvalidArgumentError("its only attribute is beta, a float");
  }
  return std::vector{inputs[0]};
}

struct SwiGlu {
  explicit SwiGlu(const CustomCall& call)
      : gate(static_cast<const float*>(call.inputs[0].data)),
        x(static_cast<const float*>(call.inputs[1].data)),
        out(static_cast<float*>(call.outputs[0].data)),
        size(call.outputs[0].type.elements()) {
    if (const auto given = call.attrs.find("beta"); given != call.attrs.end())
      beta = static_cast<float>(
          std::get<double>(std::get<farhand::Scalar>(given->second).value()));
  }

  __host__ __device__ void Run(int64_t first, int64_t step) const {
    for (int64_t i = first; i < size; i += step)
      out[i] = beta * gate[i] / (1 + expf(-beta * gate[i])) * x[i];
  }

  const float* gate;
  const float* x;
  float* out;
  int64_t size;
  float beta = 1;
};

absl::Status OnCpu(const CustomCall& call) {
  SwiGlu(call).Run(0, 1);
  return absl::OkStatus();
}

#ifdef __CUDACC__
constexpr int kBlocks = 1024;
constexpr int kThreads = 256;

__global__ void Kernel(SwiGlu op) {
  op.Run(blockIdx.x * kThreads + threadIdx.x, kBlocks * kThreads);
}

absl::Status OnGpu(const CustomCall& call) {
  Kernel<<<kBlocks, kThreads, 0, static_cast<cudaStream_t>(call.stream)>>>(
      SwiGlu(call));
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? absl::OkStatus()
                              : absl::InternalError(cudaGetErrorString(error));
}
#else
constexpr std::nullptr_t OnGpu = nullptr;
#endif

}  // namespace

int main(int argc, char** argv) {
  return farhand::WorkerMain(
      argc, argv,
      {{.name = "acme.swiglu", .rule = Rule, .cpu = OnCpu, .cuda = OnGpu}});
}
