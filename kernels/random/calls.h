// What the backends' random kernels read from a call, and how they fail.

#ifndef FARHAND_KERNELS_RANDOM_CALLS_H_
#define FARHAND_KERNELS_RANDOM_CALLS_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kernels/element.h"
#include "kernels/kernel.h"
#include "kernels/loop_nest.h"
#include "kernels/random/philox.h"

namespace farhand::internal::random {

// The call's first input, in its device's memory.
struct SeedInput {
  explicit SeedInput(const KernelCall& call)
      : pair(reinterpret_cast<const uint64_t*>(call.inputs[0]->data())),
        stride(call.inputs[0]->strides()[0]) {}

  FARHAND_HOST_DEVICE Seed Read() const { return {pair[0], pair[stride]}; }

  const uint64_t* pair;
  int64_t stride;
};

// Walks the output and then the parameters. The output is row-major, so its
// offset is the element's index.
inline LoopNest NestParameters(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  absl::InlinedVector<ArrayRef, LoopNest::kMaxArrays> arrays = {
      ArrayRef::Of(output)};
  for (const StridedTensor* parameter : call.inputs.subspan(1))
    arrays.push_back(ArrayRef::Broadcast(*parameter, output.shape()));
  return {output.shape(), arrays};
}

inline absl::Status BadParameter() {
  return absl::InvalidArgumentError(
      "a parameter of the distribution is out of range");
}

}  // namespace farhand::internal::random

#endif  // FARHAND_KERNELS_RANDOM_CALLS_H_
