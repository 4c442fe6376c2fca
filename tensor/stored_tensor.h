#ifndef FARHAND_TENSOR_STORED_TENSOR_H_
#define FARHAND_TENSOR_STORED_TENSOR_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

// What a file's header says of one tensor.
struct StoredTensor {
  std::string name;    // Empty in a .npy file.
  TensorSpec spec;     // Validated.
  int64_t offset = 0;  // Of its first byte in the file.
  bool fortran_order = false;
  bool big_endian = false;
  // Not OK if Farhand lacks its dtype. The file's others can still be read.
  absl::Status supported;
};

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_STORED_TENSOR_H_
