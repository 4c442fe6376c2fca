#include "ops/op_def.h"

#include <algorithm>
#include <array>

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
  constexpr std::array kNames = {"true or false", "an integer", "a number",
                                 "a dtype", "a list of integers"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace

absl::Status OpDef::CheckAttrs(const Attrs& given) const {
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
  absl::StatusOr<OutputSpecs> outputs = rule(inputs, given);
  if (outputs.ok()) {
    for (const TensorSpec& output : *outputs)
      FARHAND_RETURN_IF_ERROR(output.Validate());
  }
  return outputs;
}

}  // namespace farhand::internal
