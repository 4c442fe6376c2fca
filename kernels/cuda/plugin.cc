// The entry points of libfarhand_cuda.so.

#include "absl/base/no_destructor.h"
#include "device/cuda/cuda_driver.h"
#include "kernels/combine.h"
#include "kernels/cuda/cuda_kernels.h"
#include "kernels/gpu_plugin.h"

namespace farhand::internal::cuda {
namespace {

absl::Status Custom(const KernelCall& call) {
  return RunCustomKernel(call.custom->cuda, call);
}

const KernelTable& CudaKernels() {
  static const absl::NoDestructor<KernelTable> kKernels([] {
    KernelTable table;
    AddArrayKernels(table);
    AddAxisKernels(table);
    AddCountingKernels(table);
    AddElementwiseKernels(table);
    AddMaskKernels(table);
    AddMatrixKernels(table);
    AddPickKernels(table);
    AddRandomKernels(table);
    AddReductionKernels(table);
    table[kCombineOp] = [](const KernelCall& call) {
      return RunCombine(CudaKernels(), call);
    };
    table[kCustomOps] = OnDevice<Custom>;
    return table;
  }());
  return *kKernels;
}

absl::StatusOr<GpuPlugin> Open() {
  FARHAND_ASSIGN_OR_RETURN(auto drivers, OpenDrivers());
  return GpuPlugin{std::move(drivers), &CudaKernels()};
}

}  // namespace
}  // namespace farhand::internal::cuda

const char* FarhandGpuPluginRelease() {
  return farhand::internal::kRelease.data();
}

void FarhandOpenGpuPlugin(
    absl::StatusOr<farhand::internal::GpuPlugin>* plugin) {
  *plugin = farhand::internal::cuda::Open();
}
