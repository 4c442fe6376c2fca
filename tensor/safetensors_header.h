// What comes before the data in a safetensors file: a length, and JSON with
// each tensor's dtype, shape and range of bytes.

#ifndef FARHAND_TENSOR_SAFETENSORS_HEADER_H_
#define FARHAND_TENSOR_SAFETENSORS_HEADER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensor/file.h"
#include "tensor/stored_tensor.h"

namespace farhand::internal {

// In the order of their data, which must fill the rest of the file exactly.
absl::StatusOr<std::vector<StoredTensor>> ReadSafetensorsHeader(
    const InputFile& file);

// Puts the widest dtypes first, so that every tensor is aligned.
absl::StatusOr<std::string> FormatSafetensorsHeader(
    std::vector<StoredTensor>& tensors);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_SAFETENSORS_HEADER_H_
