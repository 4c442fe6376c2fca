#ifndef FARHAND_PYTORCH_BACKEND_LOCAL_OPS_H_
#define FARHAND_PYTORCH_BACKEND_LOCAL_OPS_H_

#include <torch/library.h>

namespace farhand::pytorch {

// Registers the device's ops that need no kernel on a worker: those that make,
// view, resize and copy tensors.
void RegisterLocalOps(torch::Library& library);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_LOCAL_OPS_H_
