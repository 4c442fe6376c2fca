#ifndef FARHAND_TESTS_SUPPORT_TENSORS_H_
#define FARHAND_TESTS_SUPPORT_TENSORS_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "client/farhand.h"
#include "tests/support/matchers.h"

namespace farhand::internal {

inline constexpr int64_t kKiB = 1 << 10;
inline constexpr int64_t kMiB = 1 << 20;

template <typename T>
HostTensor Host(Shape shape, std::vector<T> values) {
  return HostTensor::FromVector(std::move(shape), std::move(values)).value();
}

// Random bits, so NaNs of every payload.
HostTensor RandomBits(DType dtype, const Shape& shape, uint64_t seed);

// Fetches. Fails the test, and gives nothing, on an error or another dtype.
template <typename T>
std::vector<T> Values(const Tensor& tensor) {
  const absl::StatusOr<HostTensor> host = tensor.Fetch(kPatience);
  const absl::StatusOr<absl::Span<const T>> values =
      host.ok() ? host->values<T>() : host.status();
  EXPECT_OK(values);
  return values.ok() ? std::vector<T>(values->begin(), values->end())
                     : std::vector<T>();
}

// In dtype, shape and bits.
testing::AssertionResult Same(const absl::StatusOr<HostTensor>& actual,
                              const HostTensor& expected);

// Whether no worker of the session holds a handle or a byte.
testing::AssertionResult HoldsNothing(const Session& session);

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_TENSORS_H_
