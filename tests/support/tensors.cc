#include "tests/support/tensors.h"

#include <memory>

#include "tensor/tensor_spec.h"

namespace farhand::internal {

HostTensor RandomBits(DType dtype, const Shape& shape, uint64_t seed) {
  const auto size = static_cast<size_t>(TensorSpec{dtype, shape}.bytes());
  const auto words = std::make_shared<std::vector<uint64_t>>(size / 8 + 1);
  uint64_t state = seed;
  for (uint64_t *word = words->data(), *end = word + words->size(); word != end;
       ++word) {
    state = state * 6364136223846793005 + 1442695040888963407;
    *word = state ^ state >> 29;
  }
  return HostTensor::Borrow(
             dtype, shape,
             {reinterpret_cast<const std::byte*>(words->data()), size}, words)
      .value();
}

testing::AssertionResult Same(const absl::StatusOr<HostTensor>& actual,
                              const HostTensor& expected) {
  if (!actual.ok()) return testing::AssertionFailure() << actual.status();
  const TensorSpec got = {actual->dtype(), actual->shape()};
  const TensorSpec wanted = {expected.dtype(), expected.shape()};
  if (got != wanted)
    return testing::AssertionFailure()
           << got.ToString() << " is not " << wanted.ToString();
  if (actual->bytes() != expected.bytes())
    return testing::AssertionFailure()
           << "the bits of " << got.ToString() << " differ";
  return testing::AssertionSuccess();
}

testing::AssertionResult HoldsNothing(const Session& session) {
  for (const WorkerStats& stats : session.Stats(kPatience)) {
    if (!stats.status.ok() || stats.handles != 0 || stats.bytes_in_use != 0) {
      return testing::AssertionFailure()
             << stats.address << " holds " << stats.handles << " handles and "
             << stats.bytes_in_use << " bytes; " << stats.status;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace farhand::internal
