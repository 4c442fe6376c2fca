// The ops behind farhand.random.
//
// The first input of each is a seed of two uint64s: Philox's key, and the upper
// half of its counter. As an attribute, a seed would make a new signature for
// every call. The other inputs are parameters, which broadcast to "shape".

#include "base/errors.h"
#include "ops/families.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

absl::Status CheckSeed(const TensorSpec& seed) {
  if (seed == TensorSpec{DType::kUInt64, {2}}) return absl::OkStatus();
  return Invalid("the seed must be uint64(2,), not ", seed.ToString());
}

absl::StatusOr<OutputSpecs> Sampled(InputSpecs inputs, const Attrs& attrs,
                                    DType result,
                                    absl::Span<const DType> parameters) {
  FARHAND_RETURN_IF_ERROR(CheckSeed(*inputs[0]));
  const TensorSpec output = {result, *FindAttr<Shape>(attrs, "shape")};
  FARHAND_RETURN_IF_ERROR(output.Validate());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const TensorSpec& given = *inputs[i + 1];
    if (given.dtype != parameters[i]) {
      return Invalid("input ", i + 1, " must be ", DTypeName(parameters[i]),
                     ", not ", DTypeName(given.dtype));
    }
    FARHAND_RETURN_IF_ERROR(CheckBroadcastsTo(given.shape, output.shape));
  }
  return OutputSpecs{output};
}

absl::StatusOr<OutputSpecs> StandardSamplerRule(InputSpecs inputs,
                                                const Attrs& attrs) {
  const DType dtype = *FindAttr<DType>(attrs, "dtype");
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64)
    return NotDefinedFor(dtype);
  return Sampled(inputs, attrs, dtype, {});
}

// The parameters are the lowest result and the number of possible results, both
// modulo 2^64. The results wrap to "dtype".
absl::StatusOr<OutputSpecs> IntegerSamplerRule(InputSpecs inputs,
                                               const Attrs& attrs) {
  const DType dtype = *FindAttr<DType>(attrs, "dtype");
  if (!IsInteger(dtype)) return NotDefinedFor(dtype);
  return Sampled(inputs, attrs, dtype, {DType::kInt64, DType::kInt64});
}

template <DType kResult, DType... kParameters>
absl::StatusOr<OutputSpecs> SamplerRule(InputSpecs inputs, const Attrs& attrs) {
  return Sampled(inputs, attrs, kResult, {kParameters...});
}

// Passes the seed on if the second input is true, and otherwise fails. So a
// client can refuse bad parameters without waiting for their values.
absl::StatusOr<OutputSpecs> GuardedSeedRule(InputSpecs inputs,
                                            const Attrs& /*attrs*/) {
  FARHAND_RETURN_IF_ERROR(CheckSeed(*inputs[0]));
  if (*inputs[1] != TensorSpec{DType::kBool, {}})
    return Invalid("the condition must be bool(), not ", inputs[1]->ToString());
  return OutputSpecs{*inputs[0]};
}

double SamplerCost(InputSpecs inputs, const Attrs& /*attrs*/,
                   const TensorSpec& output) {
  return static_cast<double>(output.elements()) * (inputs.size() > 1 ? 32 : 4);
}

}  // namespace

std::vector<OpDef> RandomOps() {
  using enum DType;
  const AttrDef shape = {"shape", AttrDef::Type::kInts};
  const AttrDef dtype = {"dtype", AttrDef::Type::kDType};
  const auto sampler = [](std::string_view name, int parameters,
                          std::vector<AttrDef> attrs,
                          decltype(OpDef::rule) rule) {
    return OpDef{.name = name,
                 .min_inputs = 1 + parameters,
                 .max_inputs = 1 + parameters,
                 .attrs = std::move(attrs),
                 .rule = rule,
                 .cost = SamplerCost};
  };
  return {
      sampler("_random_uniform", 0, {shape, dtype}, StandardSamplerRule),
      sampler("_random_exponential", 0, {shape, dtype}, StandardSamplerRule),
      sampler("_random_normal", 0, {shape, dtype}, StandardSamplerRule),
      sampler("_random_integers", 2, {shape, dtype}, IntegerSamplerRule),
      sampler("_random_gamma", 1, {shape}, SamplerRule<kFloat64, kFloat64>),
      sampler("_random_poisson", 1, {shape}, SamplerRule<kInt64, kFloat64>),
      sampler("_random_binomial", 2, {shape},
              SamplerRule<kInt64, kInt64, kFloat64>),
      {.name = "_random_check",
       .min_inputs = 2,
       .max_inputs = 2,
       .rule = GuardedSeedRule},
  };
}

}  // namespace farhand::internal
