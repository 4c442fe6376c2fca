// NumPy's .npy files.

#ifndef FARHAND_TENSOR_NPY_H_
#define FARHAND_TENSOR_NPY_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tensor/host_tensor.h"

namespace farhand {

// Reads format versions 1 to 3, in C or Fortran order and either byte order.
// An error names the file and the cause.
absl::StatusOr<HostTensor> ReadNpy(const std::string& path);

// Replaces `path` atomically: after a failure, the old file is whole. The
// format has no bfloat16; cast it first.
absl::Status WriteNpy(const std::string& path, const HostTensor& tensor);

}  // namespace farhand

#endif  // FARHAND_TENSOR_NPY_H_
