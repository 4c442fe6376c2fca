#ifndef FARHAND_WORKER_CONTEXT_TORCH_OPTIONS_H_
#define FARHAND_WORKER_CONTEXT_TORCH_OPTIONS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/worker.pb.h"

namespace farhand::internal {

// Whether a worker runs PyTorch ops, with what, and for whom.
struct TorchOptions {
  // For --torch. Looks `python` up as a shell would, and finds the folder
  // beside the program or library that this code is in.
  static absl::StatusOr<TorchOptions> ForPython(std::string_view python);

  // The path of a Python that has torch. If empty, PyTorch ops are refused.
  std::string python;
  // The folder that holds pytorch/engine.py and its libraries.
  std::string folder;
  // If not empty, only a session that presents it may use PyTorch.
  std::string secret;
};

// Says why the session that began with `hello` may not use PyTorch, or OK.
absl::Status CheckTorchAllowed(const TorchOptions& options,
                               const v1::Hello& hello);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_TORCH_OPTIONS_H_
