#include "ops/op_def.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.h"

namespace farhand::internal {
namespace {

bool HasType(const Attrs::mapped_type& value, AttrDef::Type type) {
  const Scalar* const scalar = std::get_if<Scalar>(&value);
  switch (type) {
    case AttrDef::Type::kBool:
      return scalar != nullptr && std::holds_alternative<bool>(scalar->value());
    case AttrDef::Type::kInt:
      return scalar != nullptr &&
             std::holds_alternative<int64_t>(scalar->value());
    case AttrDef::Type::kReal:
      return scalar != nullptr &&
             std::holds_alternative<double>(scalar->value());
    case AttrDef::Type::kScalar:
      return scalar != nullptr;
    case AttrDef::Type::kDType:
      return std::holds_alternative<DType>(value);
    case AttrDef::Type::kInts:
      return std::holds_alternative<Shape>(value);
  }
  return false;
}

std::string_view Describe(AttrDef::Type type) {
  constexpr std::array kNames = {
      "true or false", "an integer",         "a number",
      "a dtype",       "a list of integers", "a floating-point number"};
  return kNames[static_cast<size_t>(type)];
}

absl::StatusOr<OutputSpecs> ApplyCustomRule(const CustomOp& op,
                                            InputSpecs inputs,
                                            const Attrs& attrs) {
  std::vector<TensorType> types;
  for (const TensorSpec* input : inputs)
    types.push_back({input->dtype, input->shape});
  FARHAND_ASSIGN_OR_RETURN(types, op.rule(types, attrs));
  if (types.empty() || types.size() > kMaxOutputs)
    return absl::InternalError(
        absl::StrCat("its rule gave ", types.size(), " outputs"));
  OutputSpecs outputs;
  for (TensorType& type : types)
    outputs.push_back({type.dtype, std::move(type.shape)});
  return outputs;
}

}  // namespace

absl::StatusOr<OpDef> DefineCustomOp(const CustomOp& op) {
  if (!IsCustomOpName(op.name))
    return Invalid("custom op ", Quote(op.name),
                   " needs a name with a dot, such as \"acme.swiglu\"");
  if (op.rule == nullptr || op.cpu == nullptr)
    return Invalid("custom op ", Quote(op.name),
                   " needs a rule and a CPU kernel");
  return OpDef{.name = op.name,
               .min_inputs = 0,
               .max_inputs = kMaxInputs,
               // Unknown, so it never runs on a network thread.
               .cost = [](InputSpecs, const Attrs&,
                          const TensorSpec&) { return HUGE_VAL; },
               .custom = &op};
}

std::string_view OpDef::PublicName(const Attrs& given) const {
  if (name != kCombineOp) return name.substr(internal() ? 1 : 0);
  if (!CheckAttrs(given).ok()) return name;
  const uint64_t index = *FindScalarAttr<int64_t>(given, "op");
  return index < kCombinableOps.size() ? kCombinableOps[index] : name;
}

absl::Status OpDef::CheckAttrs(const Attrs& given) const {
  if (custom != nullptr) return absl::OkStatus();
  for (const auto& [key, value] : given) {
    const auto def = std::ranges::find(attrs, key, &AttrDef::name);
    if (def == attrs.end()) return Invalid("unknown attribute ", Quote(key));
    if (!HasType(value, def->type))
      return Invalid("attribute ", key, " must be ", Describe(def->type));
  }
  for (const AttrDef& def : attrs) {
    if (def.required && !given.contains(def.name))
      return Invalid("attribute ", def.name, " is missing");
  }
  return absl::OkStatus();
}

absl::StatusOr<OutputSpecs> OpDef::Infer(InputSpecs inputs,
                                         const Attrs& given) const {
  if (std::ssize(inputs) < min_inputs || std::ssize(inputs) > max_inputs) {
    return Invalid(
        "takes ", min_inputs,
        min_inputs < max_inputs ? absl::StrCat(" to ", max_inputs) : "",
        max_inputs == 1 ? " input" : " inputs", ", not ", inputs.size());
  }
  if (operand_dtype != nullptr) {
    const DType first = inputs[first_promoted]->dtype;
    for (const TensorSpec* input : inputs.subspan(first_promoted)) {
      if (input->dtype != operand_dtype(first)) {
        return Invalid("expected ", DTypeName(operand_dtype(first)),
                       " inputs, not ", DTypeName(input->dtype));
      }
    }
  }
  absl::StatusOr<OutputSpecs> outputs =
      custom != nullptr ? ApplyCustomRule(*custom, inputs, given)
                        : rule(inputs, given);
  if (outputs.ok()) {
    for (const TensorSpec& output : *outputs)
      FARHAND_RETURN_IF_ERROR(output.Validate());
  }
  return outputs;
}

}  // namespace farhand::internal
