// The constants that an op takes beside its tensors.

#ifndef FARHAND_OPS_ATTRS_H_
#define FARHAND_OPS_ATTRS_H_

#include <complex>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <variant>

#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace farhand {

// A number of any C++ type. As in NumPy 2, only its kind counts in promotion: a
// float32 tensor times 2.0 is float32.
class Scalar {
 public:
  // Holds a uint64_t only if an int64_t cannot.
  using Value =
      std::variant<bool, int64_t, uint64_t, double, std::complex<double>>;

  // NOLINTBEGIN(google-explicit-constructor): numbers stand where scalars do.
  template <std::integral T>
  Scalar(T value) {
    if constexpr (std::same_as<T, bool>) {
      value_ = value;
    } else if (std::in_range<int64_t>(+value)) {
      value_ = static_cast<int64_t>(value);
    } else {
      value_ = static_cast<uint64_t>(value);
    }
  }
  template <std::floating_point T>
  Scalar(T value) : value_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Scalar(std::complex<T> value) : value_(std::complex<double>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  const Value& value() const { return value_; }

 private:
  Value value_;
};

// By name: {{"axes", Shape{0, 1}}, {"keepdims", true}}. Any list of integers is
// a Shape.
using Attrs =
    std::map<std::string, std::variant<Scalar, DType, Shape>, std::less<>>;

}  // namespace farhand

#endif  // FARHAND_OPS_ATTRS_H_
