// Ops that make, join and pick from tensors.

#include <limits>

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

absl::Status CheckHolds(DType dtype, const Scalar& scalar) {
  if (KindOf(DefaultDType(scalar)) == Kind::kComplex &&
      KindOf(dtype) != Kind::kComplex) {
    return Tagged(Mistake::kType,
                  Invalid("a complex value does not fit ", DTypeName(dtype)));
  }
  if (!IsInteger(dtype)) return absl::OkStatus();
  const bool is_signed = KindOf(dtype) == Kind::kSigned;
  const uint64_t high = std::numeric_limits<uint64_t>::max() >>
                        (64 - 8 * ByteWidth(dtype) + (is_signed ? 1 : 0));
  const int64_t low = is_signed ? -static_cast<int64_t>(high) - 1 : 0;
  const auto check = [&](const auto* value) {
    if (value == nullptr || (std::cmp_greater_equal(*value, low) &&
                             std::cmp_less_equal(*value, high))) {
      return absl::OkStatus();
    }
    return Tagged(Mistake::kOverflow,
                  Invalid(*value, " does not fit ", DTypeName(dtype)));
  };
  FARHAND_RETURN_IF_ERROR(check(std::get_if<int64_t>(&scalar.value())));
  return check(std::get_if<uint64_t>(&scalar.value()));
}

absl::StatusOr<OutputSpecs> FillRule(InputSpecs /*inputs*/,
                                     const Attrs& attrs) {
  const DType dtype = *FindAttr<DType>(attrs, "dtype");
  FARHAND_RETURN_IF_ERROR(CheckHolds(dtype, *FindAttr<Scalar>(attrs, "value")));
  return OutputSpecs{{dtype, *FindAttr<Shape>(attrs, "shape")}};
}

absl::StatusOr<OutputSpecs> ConcatRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const int axis, AxisAttr(attrs, inputs[0]->rank()));
  TensorSpec output = *inputs[0];
  for (const TensorSpec* input : inputs.subspan(1)) {
    Shape others = input->shape;
    if (input->rank() == output.rank()) others[axis] = output.shape[axis];
    if (others != output.shape) {
      return Invalid("shapes ", FormatShape(inputs[0]->shape), " and ",
                     FormatShape(input->shape), " may differ only in axis ",
                     axis);
    }
    output.shape[axis] += input->shape[axis];
    FARHAND_RETURN_IF_ERROR(output.Validate());
  }
  return OutputSpecs{output};
}

DType IndexDType(DType dtype) {
  return IsInteger(dtype) ? DType::kInt64 : dtype;
}

absl::StatusOr<OutputSpecs> GatherRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(Shape shape,
                           GatheredShape(*inputs[0], *inputs[1], attrs));
  return OutputSpecs{{inputs[0]->dtype, std::move(shape)}};
}

// The first two inputs are a tensor, and what replaces `picked` of it.
absl::StatusOr<OutputSpecs> UpdateRule(InputSpecs inputs, const Shape& picked) {
  const TensorSpec& updates = *inputs[1];
  if (const auto shape = BroadcastShapes(updates.shape, picked);
      !shape.ok() || *shape != picked || updates.dtype != inputs[0]->dtype) {
    return Invalid("updates of ", updates.ToString(), " do not fill ",
                   TensorSpec{inputs[0]->dtype, picked}.ToString());
  }
  return OutputSpecs{*inputs[0]};
}

// The third input is the indices.
absl::StatusOr<OutputSpecs> ScatterRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const Shape picked,
                           GatheredShape(*inputs[0], *inputs[2], attrs));
  return UpdateRule(inputs, picked);
}

// The region counts the tensor's elements in row-major order.
absl::StatusOr<OutputSpecs> AssignRule(InputSpecs inputs, const Attrs& attrs) {
  const Shape& region = *FindAttr<Shape>(attrs, "shape");
  FARHAND_RETURN_IF_ERROR(
      RegionAttrs(attrs, inputs[0]->dtype, inputs[0]->elements()).status());
  if (NumElements(region) > inputs[0]->elements())
    return Invalid("a region of shape ", FormatShape(region),
                   " must overlap itself");
  return UpdateRule(inputs, region);
}

// Like assign, but an element of the region becomes op(itself, the second
// input's), computed in "dtype". With one input, it is op(itself, itself).
absl::StatusOr<OutputSpecs> CombineRule(InputSpecs inputs, const Attrs& attrs) {
  const uint64_t index = *FindScalarAttr<int64_t>(attrs, "op");
  if (index >= kCombinableOps.size()) return Invalid("there is no op ", index);
  const DType dtype = *FindAttr<DType>(attrs, "dtype");
  const TensorSpec element = {dtype, {}};
  FARHAND_RETURN_IF_ERROR((*FindOp(kCombinableOps[index]))
                              ->Infer({&element, &element}, {})
                              .status());
  const auto is_complex = [](DType of) { return KindOf(of) == Kind::kComplex; };
  if (is_complex(inputs[0]->dtype) != is_complex(dtype) ||
      (is_complex(inputs.back()->dtype) && !is_complex(dtype)))
    return NotDefinedFor(dtype);
  const TensorSpec results = {inputs[0]->dtype,
                              inputs.size() > 1 ? inputs[1]->shape : Shape()};
  return AssignRule({inputs[0], &results}, attrs);
}

// An upper bound, since indices may repeat.
double ScatterCost(InputSpecs inputs, const Attrs& /*attrs*/,
                   const TensorSpec& output) {
  return static_cast<double>(inputs[2]->elements() + 1) *
         static_cast<double>(output.elements() + 1);
}

double GatherCost(InputSpecs inputs, const Attrs& /*attrs*/,
                  const TensorSpec& output) {
  return static_cast<double>(inputs[1]->elements() + output.elements());
}

}  // namespace

std::vector<OpDef> ArrayOps() {
  const AttrDef axis = {"axis", AttrDef::Type::kInt, /*required=*/false};
  return {
      {.name = "fill",
       .min_inputs = 0,
       .max_inputs = 0,
       .attrs = {{"shape", AttrDef::Type::kInts},
                 {"dtype", AttrDef::Type::kDType},
                 {"value", AttrDef::Type::kScalar}},
       .rule = FillRule},
      {.name = "concat",
       .max_inputs = kMaxInputs,
       .attrs = {axis},
       .operand_dtype = Unchanged,
       .rule = ConcatRule},
      {.name = "gather",
       .min_inputs = 2,
       .max_inputs = 2,
       .attrs = {axis},
       .operand_dtype = IndexDType,
       .first_promoted = 1,
       .rule = GatherRule,
       .cost = GatherCost},
      {.name = "scatter",
       .min_inputs = 3,
       .max_inputs = 3,
       .attrs = {axis},
       .operand_dtype = IndexDType,
       .first_promoted = 2,
       .rule = ScatterRule,
       .updates_first_input = true,
       .cost = ScatterCost},
      {.name = "assign",
       .min_inputs = 2,
       .max_inputs = 2,
       .attrs = {{"shape", AttrDef::Type::kInts},
                 {"strides", AttrDef::Type::kInts},
                 {"offset", AttrDef::Type::kInt}},
       .rule = AssignRule,
       .updates_first_input = true},
      {.name = kCombineOp,
       .max_inputs = 2,
       .attrs = {{"shape", AttrDef::Type::kInts},
                 {"strides", AttrDef::Type::kInts},
                 {"offset", AttrDef::Type::kInt},
                 {"op", AttrDef::Type::kInt},
                 {"dtype", AttrDef::Type::kDType}},
       .rule = CombineRule,
       .updates_first_input = true},
  };
}

}  // namespace farhand::internal
