// Reads a fatbin: the container in which nvcc embeds the device code of one
// source file, as PTX and as machine code, for several architectures.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_FATBIN_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_FATBIN_H_

#include <string>

#include "absl/status/statusor.h"

namespace farhand::internal::ptx {

// Returns the PTX for the highest architecture that is not above `capability`,
// which is 90 for compute capability 9.0. `wrapper` is what nvcc's start-up
// code passes to __cudaRegisterFatBinary.
absl::StatusOr<std::string> ExtractPtx(const void* wrapper, int capability);

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_FATBIN_H_
