// The internal ops behind Python's subscripts that hold arrays. They read
// indices and masks in the dtype that those have, and so need no copy of them.
//
// An op that writes takes a tensor, the values, and then the indices or the
// mask. As in "assign", attributes give the region that it subscripts.

#include <cmath>
#include <utility>

#include "base/errors.h"
#include "ops/families.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

// As many as a kernel's loops can walk together.
constexpr int kMaxIndexInputs = 4;

absl::Status CheckIntegers(const TensorSpec& indices) {
  if (IsInteger(indices.dtype)) return absl::OkStatus();
  return Tagged(Mistake::kType, Invalid("indices must be integers, not ",
                                        DTypeName(indices.dtype)));
}

absl::StatusOr<TensorSpec> RegionOf(const TensorSpec& tensor,
                                    const Attrs& attrs) {
  FARHAND_RETURN_IF_ERROR(
      RegionAttrs(attrs, tensor.dtype, tensor.elements()).status());
  return TensorSpec{tensor.dtype, *FindAttr<Shape>(attrs, "shape")};
}

absl::Status CheckValueDType(InputSpecs inputs) {
  if (inputs[1]->dtype == inputs[0]->dtype) return absl::OkStatus();
  return Invalid("values of ", DTypeName(inputs[1]->dtype), " do not suit ",
                 inputs[0]->ToString());
}

// ---- Indices ----

// The indices broadcast together, and take the place of the first axes.
absl::StatusOr<TensorSpec> PickedSpec(const TensorSpec& source,
                                      InputSpecs indices) {
  if (indices.size() > source.shape.size())
    return Invalid(indices.size(), " indices are too many for shape ",
                   FormatShape(source.shape));
  TensorSpec picked = {source.dtype};
  for (const TensorSpec* index : indices) {
    FARHAND_RETURN_IF_ERROR(CheckIntegers(*index));
    FARHAND_ASSIGN_OR_RETURN(picked.shape,
                             BroadcastShapes(picked.shape, index->shape));
  }
  picked.shape.insert(picked.shape.end(), source.shape.begin() + indices.size(),
                      source.shape.end());
  FARHAND_RETURN_IF_ERROR(picked.Validate());
  return picked;
}

// source[indices...]
absl::StatusOr<OutputSpecs> PickRule(InputSpecs inputs,
                                     const Attrs& /*attrs*/) {
  FARHAND_ASSIGN_OR_RETURN(TensorSpec picked,
                           PickedSpec(*inputs[0], inputs.subspan(1)));
  return OutputSpecs{std::move(picked)};
}

// region[indices...] = values, where the last of equal indices wins.
absl::StatusOr<OutputSpecs> PlaceRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const TensorSpec region,
                           RegionOf(*inputs[0], attrs));
  FARHAND_ASSIGN_OR_RETURN(const TensorSpec picked,
                           PickedSpec(region, inputs.subspan(2)));
  FARHAND_RETURN_IF_ERROR(CheckValueDType(inputs));
  FARHAND_RETURN_IF_ERROR(CheckBroadcastsTo(inputs[1]->shape, picked.shape));
  return OutputSpecs{*inputs[0]};
}

template <Kind kRefused>
absl::StatusOr<OutputSpecs> PlaceRuleExcept(InputSpecs inputs,
                                            const Attrs& attrs) {
  if (KindOf(inputs[0]->dtype) == kRefused)
    return NotDefinedFor(inputs[0]->dtype);
  return PlaceRule(inputs, attrs);
}

// An upper bound, since indices may share axes.
double PickCost(InputSpecs inputs, const Attrs& /*attrs*/,
                const TensorSpec& output) {
  double picks = 1;
  for (const TensorSpec* index : inputs.subspan(1))
    picks *= static_cast<double>(index->elements());
  return picks + static_cast<double>(output.elements());
}

// The region may repeat elements, and so be larger than the tensor.
double PlaceCost(InputSpecs inputs, const Attrs& attrs,
                 const TensorSpec& output) {
  const TensorSpec picked =
      *PickedSpec(*RegionOf(output, attrs), inputs.subspan(2));
  return PickCost(inputs.subspan(1), attrs, picked) +
         static_cast<double>(output.elements());
}

// ---- Masks ----
//
// A mask has any dtype, and chooses the elements where it is not zero. Kernels
// fail if it chooses more or fewer than the op has room or values for.

absl::Status CheckMask(const TensorSpec& mask, const Shape& shape) {
  if (mask.shape == shape) return absl::OkStatus();
  return Invalid("a mask of shape ", FormatShape(mask.shape),
                 " does not match shape ", FormatShape(shape));
}

absl::StatusOr<OutputSpecs> CountRule(InputSpecs /*inputs*/,
                                      const Attrs& /*attrs*/) {
  return OutputSpecs{{DType::kInt64, {}}};
}

// The row-major positions of the chosen elements.
absl::StatusOr<OutputSpecs> NonzeroRule(InputSpecs /*inputs*/,
                                        const Attrs& attrs) {
  return OutputSpecs{
      {DType::kInt64, {*FindScalarAttr<int64_t>(attrs, "count")}}};
}

// source[mask]
absl::StatusOr<OutputSpecs> CompressRule(InputSpecs inputs,
                                         const Attrs& attrs) {
  FARHAND_RETURN_IF_ERROR(CheckMask(*inputs[1], inputs[0]->shape));
  return OutputSpecs{
      {inputs[0]->dtype, {*FindScalarAttr<int64_t>(attrs, "count")}}};
}

// region[mask] = values, which are one number or a vector.
absl::StatusOr<OutputSpecs> PlaceWhereRule(InputSpecs inputs,
                                           const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const TensorSpec region,
                           RegionOf(*inputs[0], attrs));
  FARHAND_RETURN_IF_ERROR(CheckMask(*inputs[2], region.shape));
  FARHAND_RETURN_IF_ERROR(CheckValueDType(inputs));
  if (inputs[1]->rank() > 1)
    return Invalid("the values must be a number or a vector, not of shape ",
                   FormatShape(inputs[1]->shape));
  return OutputSpecs{*inputs[0]};
}

// ---- Counting ----

// How often each number below "length" is in a vector, or its total weight.
absl::StatusOr<OutputSpecs> BinCountRule(InputSpecs inputs,
                                         const Attrs& attrs) {
  FARHAND_RETURN_IF_ERROR(CheckIntegers(*inputs[0]));
  const bool weighted = inputs.size() > 1;
  if (inputs[0]->rank() != 1 ||
      (weighted &&
       *inputs[1] != TensorSpec{DType::kFloat64, inputs[0]->shape})) {
    return Invalid("takes a vector, and optionally a float64 weight for each");
  }
  return OutputSpecs{{weighted ? DType::kFloat64 : DType::kInt64,
                      {*FindScalarAttr<int64_t>(attrs, "length")}}};
}

}  // namespace

std::vector<OpDef> IndexOps() {
  const std::vector<AttrDef> region = {{"shape", AttrDef::Type::kInts},
                                       {"strides", AttrDef::Type::kInts},
                                       {"offset", AttrDef::Type::kInt}};
  const AttrDef count = {"count", AttrDef::Type::kInt};
  const auto write = [&](std::string_view name, decltype(OpDef::rule) rule) {
    return OpDef{.name = name,
                 .min_inputs = 3,
                 .max_inputs = 2 + kMaxIndexInputs,
                 .attrs = region,
                 .rule = rule,
                 .updates_first_input = true,
                 .cost = PlaceCost};
  };
  return {
      {.name = "_pick",
       .min_inputs = 2,
       .max_inputs = 1 + kMaxIndexInputs,
       .rule = PickRule,
       .cost = PickCost},
      write("_place", PlaceRule),
      // These combine each value with its element, as NumPy's add.at() does.
      write("_add_at", PlaceRule),
      write("_multiply_at", PlaceRule),
      write("_subtract_at", PlaceRuleExcept<Kind::kBool>),
      write("_maximum_at", PlaceRuleExcept<Kind::kComplex>),
      write("_minimum_at", PlaceRuleExcept<Kind::kComplex>),
      {.name = "_count_nonzero", .rule = CountRule},
      {.name = "_nonzero", .attrs = {count}, .rule = NonzeroRule},
      {.name = "_compress",
       .min_inputs = 2,
       .max_inputs = 2,
       .attrs = {count},
       .rule = CompressRule},
      {.name = "_place_where",
       .min_inputs = 3,
       .max_inputs = 3,
       .attrs = region,
       .rule = PlaceWhereRule,
       .updates_first_input = true},
      {.name = "_bincount",
       .max_inputs = 2,
       .attrs = {{"length", AttrDef::Type::kInt}},
       .rule = BinCountRule},
  };
}

}  // namespace farhand::internal
