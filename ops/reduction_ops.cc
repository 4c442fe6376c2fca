// Ops that fold axes away. Each has a reducer in kernels/reducers.h.

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

DType Index(DType /*dtype*/) { return DType::kInt64; }

// A reduction that picks an element needs an order, and an element to pick.
enum class Style : uint8_t { kCombines, kPicks };

template <Style kStyle, DType (*kResultDType)(DType)>
absl::StatusOr<OutputSpecs> Rule(InputSpecs inputs, const Attrs& attrs) {
  const TensorSpec& input = *inputs[0];
  if (kStyle == Style::kPicks && KindOf(input.dtype) == Kind::kComplex)
    return NotDefinedFor(input.dtype);
  FARHAND_ASSIGN_OR_RETURN(const AxisSet reduced,
                           ReducedAxes(attrs, input.rank()));
  const bool keep = FindScalarAttr<bool>(attrs, "keepdims").value_or(false);
  TensorSpec output = {kResultDType(input.dtype)};
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (kStyle == Style::kPicks && reduced[axis] && input.shape[axis] == 0) {
      return Invalid("axis ", axis, " of shape ", FormatShape(input.shape),
                     " is empty");
    }
    if (keep || !reduced[axis])
      output.shape.push_back(reduced[axis] ? 1 : input.shape[axis]);
  }
  return OutputSpecs{output};
}

}  // namespace

std::vector<OpDef> ReductionOps() {
  const AttrDef keepdims = {"keepdims", AttrDef::Type::kBool,
                            /*required=*/false};
  const std::vector<AttrDef> axes = {
      {"axes", AttrDef::Type::kInts, /*required=*/false}, keepdims};
  const std::vector<AttrDef> axis = {
      {"axis", AttrDef::Type::kInt, /*required=*/false}, keepdims};
  return {
      {.name = "sum",
       .attrs = axes,
       .rule = Rule<Style::kCombines, Accumulated>},
      {.name = "prod",
       .attrs = axes,
       .rule = Rule<Style::kCombines, Accumulated>},
      {.name = "mean",
       .attrs = axes,
       .rule = Rule<Style::kCombines, InexactOrFloat64>},
      {.name = "max", .attrs = axes, .rule = Rule<Style::kPicks, Unchanged>},
      {.name = "min", .attrs = axes, .rule = Rule<Style::kPicks, Unchanged>},
      {.name = "argmax", .attrs = axis, .rule = Rule<Style::kPicks, Index>},
      {.name = "argmin", .attrs = axis, .rule = Rule<Style::kPicks, Index>},
  };
}

}  // namespace farhand::internal
