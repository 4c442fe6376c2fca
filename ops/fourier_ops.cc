// Discrete Fourier transforms along one axis. Each multiplies its sums by
// "scale", which is 1 by default, whichever way it goes.

#include "base/errors.h"
#include "ops/families.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

bool IsSinglePrecision(DType dtype) {
  return IsInexact(dtype) && PartWidth(dtype) <= 4;
}

DType SpectrumDType(DType dtype) {
  return IsSinglePrecision(dtype) ? DType::kComplex64 : DType::kComplex128;
}

DType PartDType(DType dtype) {
  return IsSinglePrecision(dtype) ? DType::kFloat32 : DType::kFloat64;
}

// A complex dtype is left for the rule to refuse.
DType SignalDType(DType dtype) {
  return KindOf(dtype) == Kind::kComplex ? dtype : PartDType(dtype);
}

absl::StatusOr<int> TransformedAxis(const TensorSpec& input,
                                    const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const int axis, AxisAttr(attrs, input.rank()));
  if (input.shape[axis] == 0)
    return Invalid("axis ", axis, " is empty, and so has no transform");
  return axis;
}

absl::StatusOr<OutputSpecs> FftRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_RETURN_IF_ERROR(TransformedAxis(*inputs[0], attrs).status());
  return OutputSpecs{*inputs[0]};
}

// The output has only the frequencies that are not negative.
absl::StatusOr<OutputSpecs> RfftRule(InputSpecs inputs, const Attrs& attrs) {
  const TensorSpec& input = *inputs[0];
  if (KindOf(input.dtype) == Kind::kComplex) return NotDefinedFor(input.dtype);
  FARHAND_ASSIGN_OR_RETURN(const int axis, TransformedAxis(input, attrs));
  TensorSpec output = {SpectrumDType(input.dtype), input.shape};
  output.shape[axis] = input.shape[axis] / 2 + 1;
  return OutputSpecs{output};
}

// "n" is the length of the output, which may be odd or even.
absl::StatusOr<OutputSpecs> IrfftRule(InputSpecs inputs, const Attrs& attrs) {
  const TensorSpec& input = *inputs[0];
  FARHAND_ASSIGN_OR_RETURN(const int axis, TransformedAxis(input, attrs));
  const int64_t n = *FindScalarAttr<int64_t>(attrs, "n");
  if (n < 1 || n / 2 + 1 != input.shape[axis]) {
    return Invalid("n must be positive, and n / 2 + 1 the axis's size of ",
                   input.shape[axis], ", but n is ", n);
  }
  TensorSpec output = {PartDType(input.dtype), input.shape};
  output.shape[axis] = n;
  return OutputSpecs{output};
}

double TransformCost(InputSpecs /*inputs*/, const Attrs& /*attrs*/,
                     const TensorSpec& output) {
  return 32 * static_cast<double>(output.elements());
}

}  // namespace

std::vector<OpDef> FourierOps() {
  const AttrDef axis = {"axis", AttrDef::Type::kInt};
  const AttrDef scale = {"scale", AttrDef::Type::kReal, /*required=*/false};
  return {
      {.name = "fft",
       .attrs = {axis,
                 {"inverse", AttrDef::Type::kBool, /*required=*/false},
                 scale},
       .operand_dtype = SpectrumDType,
       .rule = FftRule,
       .cost = TransformCost},
      {.name = "rfft",
       .attrs = {axis, scale},
       .operand_dtype = SignalDType,
       .rule = RfftRule,
       .cost = TransformCost},
      {.name = "irfft",
       .attrs = {axis, {"n", AttrDef::Type::kInt}, scale},
       .operand_dtype = SpectrumDType,
       .rule = IrfftRule,
       .cost = TransformCost},
  };
}

}  // namespace farhand::internal
