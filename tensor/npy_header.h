// What comes before the data in a .npy file: a signature, and a Python dict
// with the dtype, order and shape.

#ifndef FARHAND_TENSOR_NPY_HEADER_H_
#define FARHAND_TENSOR_NPY_HEADER_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensor/file.h"
#include "tensor/stored_tensor.h"

namespace farhand::internal {

// Also checks that the file has the data.
absl::StatusOr<StoredTensor> ReadNpyHeader(const InputFile& file);

// For little-endian elements in C order.
absl::StatusOr<std::string> FormatNpyHeader(const TensorSpec& spec);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_NPY_HEADER_H_
