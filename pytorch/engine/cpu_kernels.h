// What PyTorch's CPU backend lacks, though programs use it on any device that
// is not called "cpu". cpu_kernels.cc also registers the fused cells of LSTM
// and GRU.

#ifndef FARHAND_PYTORCH_ENGINE_CPU_KERNELS_H_
#define FARHAND_PYTORCH_ENGINE_CPU_KERNELS_H_

#include <ATen/core/dispatch/Dispatcher.h>

namespace farhand::pytorch {

// Runs aten::histc, which on a GPU takes integers too.
void HistogramOfAnyDType(const c10::OperatorHandle& histc,
                         torch::jit::Stack& stack);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_CPU_KERNELS_H_
