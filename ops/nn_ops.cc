// The fused ops of neural networks.

#include "base/errors.h"
#include "base/status_macros.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

absl::StatusOr<OutputSpecs> LikeRealInput(InputSpecs inputs,
                                          const Attrs& /*attrs*/) {
  if (KindOf(inputs[0]->dtype) == Kind::kComplex)
    return NotDefinedFor(inputs[0]->dtype);
  return OutputSpecs{*inputs[0]};
}

absl::StatusOr<OutputSpecs> SoftmaxRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_RETURN_IF_ERROR(AxisAttr(attrs, inputs[0]->rank()).status());
  return LikeRealInput(inputs, attrs);
}

// The inputs are x, a weight and a bias.
absl::StatusOr<OutputSpecs> LayerNormRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const int axis, AxisAttr(attrs, inputs[0]->rank()));
  const Shape line = {inputs[0]->shape[axis]};
  for (const TensorSpec* input : inputs.subspan(1)) {
    if (input->rank() > 0 && input->shape != line) {
      return Invalid("the weight and the bias must be numbers or of shape ",
                     FormatShape(line), ", not ", FormatShape(input->shape));
    }
  }
  if (const double epsilon = *FindScalarAttr<double>(attrs, "epsilon");
      !(epsilon >= 0))
    return Invalid("epsilon must be at least 0, not ", epsilon);
  return LikeRealInput(inputs, attrs);
}

// The outputs are the values and their indices.
absl::StatusOr<OutputSpecs> TopKRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(const int axis, AxisAttr(attrs, inputs[0]->rank()));
  FARHAND_ASSIGN_OR_RETURN(OutputSpecs outputs, LikeRealInput(inputs, attrs));
  const int64_t k = *FindScalarAttr<int64_t>(attrs, "k");
  int64_t& size = outputs[0].shape[axis];
  if (k < 0 || k > size)
    return Invalid("k must be from 0 to the axis's size of ", size, ", not ",
                   k);
  size = k;
  outputs.push_back({DType::kInt64, outputs[0].shape});
  return outputs;
}

}  // namespace

std::vector<OpDef> NnOps() {
  const AttrDef axis = {"axis", AttrDef::Type::kInt};
  return {
      {.name = "gelu", .operand_dtype = SmallestInexact, .rule = LikeRealInput},
      {.name = "gelu_tanh",
       .operand_dtype = SmallestInexact,
       .rule = LikeRealInput},
      {.name = "softmax",
       .attrs = {axis},
       .operand_dtype = SmallestInexact,
       .rule = SoftmaxRule},
      {.name = "layer_norm",
       .min_inputs = 3,
       .max_inputs = 3,
       .attrs = {axis, {"epsilon", AttrDef::Type::kReal}},
       .operand_dtype = SmallestInexact,
       .rule = LayerNormRule},
      {.name = "top_k",
       .attrs = {axis, {"k", AttrDef::Type::kInt}},
       .rule = TopKRule},
  };
}

}  // namespace farhand::internal
