// Ops that scan, sort and search along one axis.

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

absl::StatusOr<OutputSpecs> AlongAxisRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  FARHAND_RETURN_IF_ERROR(AxisAttr(attrs, inputs[0]->rank()).status());
  return OutputSpecs{*inputs[0]};
}

absl::StatusOr<OutputSpecs> SortRule(InputSpecs inputs, const Attrs& attrs) {
  if (KindOf(inputs[0]->dtype) == Kind::kComplex)
    return NotDefinedFor(inputs[0]->dtype);
  return AlongAxisRule(inputs, attrs);
}

absl::StatusOr<OutputSpecs> ArgSortRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(OutputSpecs outputs, SortRule(inputs, attrs));
  outputs[0].dtype = DType::kInt64;
  return outputs;
}

// In a partition, only the "ranks" of each line are sure to be in their sorted
// places. No element before one of them is greater, and none after it is less.
template <auto kSortRule>
absl::StatusOr<OutputSpecs> PartitionRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const int axis, AxisAttr(attrs, inputs[0]->rank()));
  const Shape& ranks = *FindAttr<Shape>(attrs, "ranks");
  const int64_t length = inputs[0]->shape[axis];
  int64_t previous = -1;
  for (const int64_t rank : ranks) {
    if (rank <= previous || rank >= length)
      return Invalid("ranks ", FormatShape(ranks),
                     " must rise within an axis of size ", length);
    previous = rank;
  }
  return kSortRule(inputs, attrs);
}

// The inputs are a sorted vector, and the values to look for.
absl::StatusOr<OutputSpecs> SearchRule(InputSpecs inputs,
                                       const Attrs& /*attrs*/) {
  if (KindOf(inputs[0]->dtype) == Kind::kComplex)
    return NotDefinedFor(inputs[0]->dtype);
  if (inputs[0]->rank() != 1)
    return Invalid("the sorted input must be a vector, not of shape ",
                   FormatShape(inputs[0]->shape));
  return OutputSpecs{{DType::kInt64, inputs[1]->shape}};
}

double SortCost(InputSpecs /*inputs*/, const Attrs& /*attrs*/,
                const TensorSpec& output) {
  return 32 * static_cast<double>(output.elements());
}

}  // namespace

std::vector<OpDef> AxisOps() {
  const AttrDef axis = {"axis", AttrDef::Type::kInt};
  const AttrDef descending = {"descending", AttrDef::Type::kBool,
                              /*required=*/false};
  const AttrDef ranks = {"ranks", AttrDef::Type::kInts};
  return {
      {.name = "cumulative_sum",
       .attrs = {axis},
       .operand_dtype = Accumulated,
       .rule = AlongAxisRule},
      {.name = "cumulative_prod",
       .attrs = {axis},
       .operand_dtype = Accumulated,
       .rule = AlongAxisRule},
      {.name = "searchsorted",
       .min_inputs = 2,
       .max_inputs = 2,
       .attrs = {{"right", AttrDef::Type::kBool, /*required=*/false}},
       .operand_dtype = Unchanged,
       .rule = SearchRule,
       .cost = SortCost},
      {.name = "sort",
       .attrs = {axis, descending},
       .rule = SortRule,
       .cost = SortCost},
      {.name = "argsort",
       .attrs = {axis, descending},
       .rule = ArgSortRule,
       .cost = SortCost},
      {.name = "_partition",
       .attrs = {axis, ranks},
       .rule = PartitionRule<SortRule>,
       .cost = SortCost},
      {.name = "_argpartition",
       .attrs = {axis, ranks},
       .rule = PartitionRule<ArgSortRule>,
       .cost = SortCost},
  };
}

}  // namespace farhand::internal
