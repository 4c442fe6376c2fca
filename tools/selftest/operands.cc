#include "tools/selftest/operands.h"

#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

std::vector<double> ExtremeFloats(DType dtype) {
  const int width = PartWidth(dtype);
  const int fraction_bits = dtype == DType::kBFloat16 ? 7
                            : width == 2              ? 10
                            : width == 4              ? 23
                                                      : 52;
  const int top_exponent = (1 << (8 * width - fraction_bits - 2)) - 1;
  const double epsilon = std::ldexp(1, -fraction_bits);
  const double largest = std::ldexp(2 - epsilon, top_exponent);
  const double least_normal = std::ldexp(1, 1 - top_exponent);
  std::vector<double> values = {kNaN, 1 + epsilon, 0x1p31, 0x1p63};
  for (const double magnitude :
       {0.0, least_normal * epsilon, least_normal, epsilon, 0.5, 1.0, 2.5, 3.0,
        100.0, 1000.0, std::sqrt(largest), largest / 2, largest, kInfinity}) {
    values.insert(values.end(), {magnitude, -magnitude});
  }
  return values;
}

// A cast to `dtype` wraps them.
std::vector<int64_t> ExtremeIntegers(DType dtype) {
  const int bits = 8 * PartWidth(dtype);
  const uint64_t top_bit = uint64_t{1} << (bits - 1);
  std::vector<int64_t> values = {0, 1,  -1,       2,    -2,
                                 3, -7, bits - 1, bits, bits + 1};
  for (const uint64_t value : {top_bit, top_bit - 1, top_bit + 1, top_bit / 2,
                               top_bit / 2 + 1, uint64_t{1} << bits / 2}) {
    values.push_back(static_cast<int64_t>(value));
  }
  return values;
}

class OperandMaker {
 public:
  OperandMaker(const Session& session, const Device& device, DType dtype,
               const Form& form)
      : session_(session), device_(device), dtype_(dtype), form_(form) {}

  // `second` is for the second operand.
  absl::StatusOr<Tensor> Matrix(bool second) {
    if (form_.contents == Contents::kExtreme && !IsInexact(dtype_))
      return Converted(Tiled(ExtremeIntegers(dtype_), second));
    return Converted(form_.contents == Contents::kExtreme
                         ? Tiled(ExtremeFloats(dtype_), second)
                         : RandomValues());
  }

  absl::StatusOr<Tensor> Indices() {
    std::vector<int64_t> indices(form_.columns);
    for (int64_t& index : indices)
      index = std::uniform_int_distribution(-form_.columns,
                                            form_.columns - 1)(random_);
    return Upload({form_.columns}, std::move(indices));
  }

  absl::StatusOr<Tensor> Square() const {
    FARHAND_ASSIGN_OR_RETURN(
        const Tensor square,
        Upload<int32_t>({3, 3}, {9, 2, 0, 2, 7, 1, 0, 1, 4}));
    return dtype_ == DType::kBool ? Greater(square, 2) : Cast(square, dtype_);
  }

 private:
  std::vector<double> RandomValues() {
    constexpr double kNotFinite[] = {kNaN, kInfinity, -kInfinity};
    const double range = IsInteger(dtype_) ? 100 : 2;
    std::vector<double> values(form_.rows * form_.columns);
    for (double& value : values) {
      value = random_() % 8 == 0
                  ? 0
                  : std::uniform_real_distribution(-range, range)(random_);
      if (form_.contents == Contents::kSomeNotFinite && random_() % 32 == 0)
        value = kNotFinite[random_() % 3];
    }
    return values;
  }

  // Each row of the second operand is the first's, rotated by one more place.
  template <typename T>
  std::vector<T> Tiled(const std::vector<T>& choices, bool second) const {
    std::vector<T> values;
    for (int64_t row = 0; row < form_.rows; ++row) {
      for (int64_t column = 0; column < form_.columns; ++column)
        values.push_back(
            choices[(column + row * (second ? 2 : 1)) % choices.size()]);
    }
    return values;
  }

  template <typename T>
  absl::StatusOr<Tensor> Converted(std::vector<T> values) const {
    FARHAND_ASSIGN_OR_RETURN(
        const Tensor real,
        Upload({form_.rows, form_.columns}, std::move(values)));
    return Cast(
        KindOf(dtype_) == Kind::kComplex ? real * std::complex(0.6, 0.8) : real,
        dtype_);
  }

  template <typename T>
  absl::StatusOr<Tensor> Upload(Shape shape, std::vector<T> values) const {
    FARHAND_ASSIGN_OR_RETURN(
        const HostTensor host,
        HostTensor::FromVector(std::move(shape), std::move(values)));
    return session_.Upload(host, device_);
  }

  const Session& session_;
  const Device& device_;
  const DType dtype_;
  const Form& form_;
  std::mt19937 random_{1};
};

// A transfer arrives in row-major order, so any strides come from a view of
// what arrives.
Tensor Place(const Tensor& matrix, const Device& to, Placement placement) {
  const std::vector<Range> backwards = {{.step = -1}, {.step = -1}};
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  switch (placement) {
    case Placement::kBackwardsByColumn:
      return Slice(Transpose(Transpose(Slice(matrix, backwards)).To(to)),
                   backwards);
    case Placement::kEveryThird: {
      // Its neighbours differ from each element, so reading one of them shows.
      const Tensor others = Reshape(Slice(matrix, backwards), {-1, 1});
      const Tensor spread =
          Concat({others, Reshape(matrix, {-1, 1}), others}, 1);
      return Slice(Reshape(spread, {rows, 3 * columns}).To(to),
                   {{}, {.start = 1, .step = 3}});
    }
    default:
      return matrix.To(to);
  }
}

}  // namespace

absl::StatusOr<Operands> Operands::Make(const Session& session,
                                        const Device& device, DType dtype,
                                        const Form& form) {
  OperandMaker maker(session, device, dtype, form);
  Operands operands = {device};
  FARHAND_ASSIGN_OR_RETURN(operands.a, maker.Matrix(/*second=*/false));
  FARHAND_ASSIGN_OR_RETURN(operands.b, maker.Matrix(/*second=*/true));
  FARHAND_ASSIGN_OR_RETURN(operands.indices, maker.Indices());
  FARHAND_ASSIGN_OR_RETURN(operands.square, maker.Square());
  return operands;
}

Operands Operands::OnDevice(const Device& to, Placement placement) const {
  return {to, Place(a, to, placement), Place(b, to, placement), indices.To(to),
          Place(square, to, placement)};
}

}  // namespace farhand::internal
