// Ops that compute each element from the same element of their broadcast
// inputs. Each has a functor in kernels/functors.h.

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

enum class Takes : uint8_t { kAny, kNumbers, kOrdered };
enum class Gives : uint8_t { kSame, kBool };

absl::StatusOr<OutputSpecs> BroadcastInputs(InputSpecs inputs, DType dtype) {
  OutputSpecs outputs = {{dtype, inputs[0]->shape}};
  Shape& shape = outputs[0].shape;
  for (const TensorSpec* input : inputs.subspan(1)) {
    if (input->shape == shape) continue;
    FARHAND_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, input->shape));
  }
  return outputs;
}

template <Takes kTakes = Takes::kAny, Gives kGives = Gives::kSame>
OpDef Elementwise(std::string_view name, int arity,
                  DType (*operand_dtype)(DType) = Unchanged) {
  return {
      .name = name,
      .min_inputs = arity,
      .max_inputs = arity,
      .operand_dtype = operand_dtype,
      .rule = [](InputSpecs inputs,
                 const Attrs&) -> absl::StatusOr<OutputSpecs> {
        const DType dtype = inputs[0]->dtype;
        if ((kTakes == Takes::kNumbers && dtype == DType::kBool) ||
            (kTakes == Takes::kOrdered && KindOf(dtype) == Kind::kComplex)) {
          return NotDefinedFor(dtype);
        }
        return BroadcastInputs(inputs,
                               kGives == Gives::kBool ? DType::kBool : dtype);
      },
  };
}

absl::StatusOr<OutputSpecs> WhereRule(InputSpecs inputs,
                                      const Attrs& /*attrs*/) {
  if (inputs[0]->dtype != DType::kBool) {
    return Invalid("the condition must be bool, not ",
                   DTypeName(inputs[0]->dtype));
  }
  return BroadcastInputs(inputs, inputs[1]->dtype);
}

absl::StatusOr<OutputSpecs> CastRule(InputSpecs inputs, const Attrs& attrs) {
  const DType to = *FindAttr<DType>(attrs, "dtype");
  if (KindOf(inputs[0]->dtype) == Kind::kComplex &&
      KindOf(to) != Kind::kComplex && to != DType::kBool) {
    return Invalid(DTypeName(inputs[0]->dtype), " to ", DTypeName(to),
                   " would drop the imaginary part");
  }
  return BroadcastInputs(inputs, to);
}

}  // namespace

std::vector<OpDef> ElementwiseOps() {
  return {
      Elementwise("add", 2),
      Elementwise<Takes::kNumbers>("subtract", 2),
      Elementwise("multiply", 2),
      Elementwise("divide", 2, InexactOrFloat64),
      Elementwise<Takes::kNumbers>("negative", 1),
      Elementwise<Takes::kOrdered>("maximum", 2),
      Elementwise<Takes::kOrdered>("minimum", 2),
      Elementwise<Takes::kAny, Gives::kBool>("equal", 2),
      Elementwise<Takes::kAny, Gives::kBool>("not_equal", 2),
      Elementwise<Takes::kOrdered, Gives::kBool>("less", 2),
      Elementwise<Takes::kOrdered, Gives::kBool>("less_equal", 2),
      Elementwise<Takes::kOrdered, Gives::kBool>("greater", 2),
      Elementwise<Takes::kOrdered, Gives::kBool>("greater_equal", 2),
      Elementwise("exp", 1, SmallestInexact),
      Elementwise("log", 1, SmallestInexact),
      Elementwise("sqrt", 1, SmallestInexact),
      Elementwise("tanh", 1, SmallestInexact),
      {.name = "where",
       .min_inputs = 3,
       .max_inputs = 3,
       .operand_dtype = Unchanged,
       .first_promoted = 1,
       .rule = WhereRule},
      {.name = "cast",
       .attrs = {{"dtype", AttrDef::Type::kDType}},
       .rule = CastRule},
  };
}

}  // namespace farhand::internal
