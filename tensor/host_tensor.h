#ifndef FARHAND_TENSOR_HOST_TENSOR_H_
#define FARHAND_TENSOR_HOST_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace farhand {

// An immutable row-major tensor in this process's memory. Copies share their
// elements. Thread-safe.
class HostTensor {
 public:
  // Takes over `values`, of which `shape` must call for exactly that many.
  template <typename T>
  static absl::StatusOr<HostTensor> FromVector(Shape shape,
                                               std::vector<T> values) {
    if constexpr (std::is_same_v<T, bool>) {  // Which packs its bits.
      return Own(DType::kBool, std::move(shape),
                 std::vector<uint8_t>(values.begin(), values.end()));
    } else {
      return Own(kDTypeOf<T>, std::move(shape), std::move(values));
    }
  }

  // Uses `bytes` in place; they must be aligned for `dtype`. They must stay
  // valid and unchanged until `owner` is released, which may be on any thread.
  static absl::StatusOr<HostTensor> Borrow(DType dtype, Shape shape,
                                           absl::Span<const std::byte> bytes,
                                           std::shared_ptr<const void> owner);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }

  // Valid while this tensor or a copy of it lives.
  absl::Span<const std::byte> bytes() const { return bytes_; }

  // The same as elements. Fails unless T is the dtype's element type.
  template <typename T>
  absl::StatusOr<absl::Span<const T>> values() const {
    if (dtype_ != kDTypeOf<T>) return WrongDType(kDTypeOf<T>);
    return absl::MakeConstSpan(reinterpret_cast<const T*>(bytes_.data()),
                               bytes_.size() / sizeof(T));
  }

 private:
  HostTensor(DType dtype, Shape shape, absl::Span<const std::byte> bytes,
             std::shared_ptr<const void> owner)
      : dtype_(dtype),
        shape_(std::move(shape)),
        bytes_(bytes),
        owner_(std::move(owner)) {}

  template <typename T>
  static absl::StatusOr<HostTensor> Own(DType dtype, Shape shape,
                                        std::vector<T> values) {
    const auto owner =
        std::make_shared<const std::vector<T>>(std::move(values));
    return Borrow(dtype, std::move(shape),
                  {reinterpret_cast<const std::byte*>(owner->data()),
                   owner->size() * sizeof(T)},
                  owner);
  }

  absl::Status WrongDType(DType wanted) const;

  DType dtype_;
  Shape shape_;
  absl::Span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace farhand

#endif  // FARHAND_TENSOR_HOST_TENSOR_H_
