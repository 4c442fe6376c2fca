// The header of a .npy file: a Python dict with the dtype, order and shape.

#ifndef FARHAND_TENSOR_NPY_HEADER_H_
#define FARHAND_TENSOR_NPY_HEADER_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

struct NpyHeader {
  TensorSpec spec;  // Validated.
  bool fortran_order = false;
  bool big_endian = false;
};

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view text);

// For little-endian elements in C order; without padding.
absl::StatusOr<std::string> FormatNpyHeader(const TensorSpec& spec);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_NPY_HEADER_H_
