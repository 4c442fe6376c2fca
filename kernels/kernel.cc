#include "kernels/kernel.h"

#include <vector>

#include "base/errors.h"

namespace farhand::internal {

absl::Status RunCustomKernel(const CustomOp::Kernel& kernel,
                             const KernelCall& call) {
  std::vector<CustomCall::Array<const void>> inputs;
  for (const StridedTensor* input : call.inputs) {
    // The client packs a view first, so that the copy counts against the limit.
    if (!input->IsRowMajor()) return Invalid("an input is not row-major");
    inputs.push_back({{input->dtype(), input->shape()}, input->data()});
  }
  std::vector<CustomCall::Array<void>> outputs;
  for (const StridedTensor& output : call.outputs)
    outputs.push_back({{output.dtype(), output.shape()}, output.data()});
  return kernel({call.attrs, inputs, outputs,
                 call.launch != nullptr ? call.launch->stream() : nullptr});
}

}  // namespace farhand::internal
