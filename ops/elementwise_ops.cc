// Ops that compute each element from the same element of their broadcast
// inputs. Each has a functor in kernels/functors/.

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

// A set of kinds.
constexpr unsigned Takes(Kind kind) { return 1U << static_cast<int>(kind); }
constexpr unsigned kAny = ~0U;
constexpr unsigned kNumbers = ~Takes(Kind::kBool);
constexpr unsigned kOrdered = ~Takes(Kind::kComplex);
constexpr unsigned kBits = kOrdered & ~Takes(Kind::kFloat);

DType Boolean(DType /*dtype*/) { return DType::kBool; }
DType AtLeastInt8(DType dtype) {
  return dtype == DType::kBool ? DType::kInt8 : dtype;
}

absl::StatusOr<OutputSpecs> BroadcastInputs(InputSpecs inputs, DType dtype) {
  OutputSpecs outputs = {{dtype, inputs[0]->shape}};
  Shape& shape = outputs[0].shape;
  for (const TensorSpec* input : inputs.subspan(1)) {
    if (input->shape == shape) continue;
    FARHAND_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, input->shape));
  }
  return outputs;
}

template <unsigned kKinds = kAny, DType (*kResultDType)(DType) = Unchanged>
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
        if ((kKinds & Takes(KindOf(dtype))) == 0) return NotDefinedFor(dtype);
        return BroadcastInputs(inputs, kResultDType(dtype));
      },
      .combines_elements = arity == 2,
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
    return Tagged(Mistake::kType,
                  Invalid(DTypeName(inputs[0]->dtype), " to ", DTypeName(to),
                          " would drop the imaginary part"));
  }
  return BroadcastInputs(inputs, to);
}

}  // namespace

std::vector<OpDef> ElementwiseOps() {
  std::vector<OpDef> ops = {
      Elementwise("add", 2),
      Elementwise<kNumbers>("subtract", 2),
      Elementwise("multiply", 2),
      Elementwise("divide", 2, InexactOrFloat64),
      Elementwise("pow", 2, AtLeastInt8),
      Elementwise<kAny, RealDType>("abs", 1),
      Elementwise("round", 1),
      Elementwise<kOrdered, Boolean>("signbit", 1, SmallestInexact),
      Elementwise<kBits>("bitwise_invert", 1),
      Elementwise<Takes(Kind::kComplex)>("conj", 1),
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
  const auto add_alike = [&](const OpDef& op,
                             std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) ops.emplace_back(op).name = name;
  };
  add_alike(Elementwise<kNumbers>("", 1), {"negative", "sign"});
  add_alike(Elementwise<kOrdered>("", 1), {"ceil", "floor", "trunc"});
  add_alike(Elementwise<Takes(Kind::kComplex), RealDType>("", 1),
            {"real", "imag"});
  add_alike(Elementwise("", 1, SmallestInexact),
            {"acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh",
             "exp", "expm1", "log", "log10", "log1p", "log2", "sin", "sinh",
             "sqrt", "tan", "tanh"});
  add_alike(Elementwise<kAny, Boolean>("", 1, SmallestInexact),
            {"isfinite", "isinf", "isnan"});
  add_alike(Elementwise<kOrdered>("", 2), {"maximum", "minimum"});
  add_alike(Elementwise<kOrdered>("", 2, AtLeastInt8),
            {"floor_divide", "remainder"});
  add_alike(Elementwise<kOrdered>("", 2, SmallestInexact),
            {"atan2", "copysign", "hypot", "logaddexp", "nextafter"});
  add_alike(Elementwise<kBits>("", 2),
            {"bitwise_and", "bitwise_or", "bitwise_xor"});
  add_alike(Elementwise<kBits>("", 2, AtLeastInt8),
            {"bitwise_left_shift", "bitwise_right_shift"});
  add_alike(Elementwise<kAny, Boolean>("", 2), {"equal", "not_equal"});
  add_alike(Elementwise<kOrdered, Boolean>("", 2),
            {"less", "less_equal", "greater", "greater_equal"});
  return ops;
}

}  // namespace farhand::internal
