#include "ops/signature_codec.h"

#include <utility>

#include "absl/functional/overload.h"
#include "base/errors.h"
#include "tensor/dtype_kind.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {
namespace {

void EncodeScalar(const Scalar& scalar, v1::Attr& attr) {
  std::visit(absl::Overload{
                 [&](bool value) { attr.set_boolean(value); },
                 [&](int64_t value) { attr.set_integer(value); },
                 [&](uint64_t value) { attr.set_large_integer(value); },
                 [&](double value) { attr.set_real(value); },
                 [&](std::complex<double> value) {
                   attr.mutable_complex()->set_real(value.real());
                   attr.mutable_complex()->set_imag(value.imag());
                 },
             },
             scalar.value());
}

absl::StatusOr<Attrs::mapped_type> DecodeValue(const v1::Attr& attr) {
  switch (attr.value_case()) {
    case v1::Attr::kBoolean:
      return Scalar(attr.boolean());
    case v1::Attr::kInteger:
      return Scalar(attr.integer());
    case v1::Attr::kLargeInteger:
      return Scalar(attr.large_integer());
    case v1::Attr::kReal:
      return Scalar(attr.real());
    case v1::Attr::kComplex:
      return Scalar(std::complex(attr.complex().real(), attr.complex().imag()));
    case v1::Attr::kDtype:
      return DTypeFromNumber(attr.dtype());
    case v1::Attr::kIntegers: {
      const auto& values = attr.integers().values();
      if (values.size() > kMaxRank) {
        return Invalid("attribute ", Quote(attr.name()), " has ", values.size(),
                       " values, above the limit of ", kMaxRank);
      }
      return Shape(values.begin(), values.end());
    }
    case v1::Attr::VALUE_NOT_SET:
      break;
  }
  return Invalid("attribute ", Quote(attr.name()),
                 " has no value of a known type");
}

}  // namespace

void EncodeAttrs(const Attrs& attrs, v1::Signature& signature) {
  for (const auto& [name, value] : attrs) {
    v1::Attr& attr = *signature.add_attrs();
    attr.set_name(name);
    std::visit(
        absl::Overload{
            [&](const Scalar& scalar) { EncodeScalar(scalar, attr); },
            [&](DType dtype) { attr.set_dtype(static_cast<uint32_t>(dtype)); },
            [&](const Shape& integers) {
              attr.mutable_integers()->mutable_values()->Add(integers.begin(),
                                                             integers.end());
            },
        },
        value);
  }
}

absl::StatusOr<Attrs> DecodeAttrs(const v1::Signature& signature) {
  Attrs attrs;
  for (const v1::Attr& attr : signature.attrs()) {
    FARHAND_ASSIGN_OR_RETURN(Attrs::mapped_type value, DecodeValue(attr));
    if (!attrs.emplace(attr.name(), std::move(value)).second) {
      return Invalid("attribute ", Quote(attr.name()), " is given twice");
    }
  }
  return attrs;
}

Attrs NumberInput::FillAttrs() const {
  Attrs attrs = {{"value", value}, {"dtype", dtype}};
  attrs.try_emplace("shape", std::in_place_type<Shape>);
  return attrs;
}

void EncodeNumber(const NumberInput& number, v1::Signature& signature) {
  v1::Signature::Number& encoded = *signature.mutable_number();
  encoded.set_position(number.position);
  encoded.set_dtype(static_cast<uint32_t>(number.dtype));
  EncodeScalar(number.value, *encoded.mutable_value());
}

absl::StatusOr<NumberInput> DecodeNumber(const v1::Signature::Number& number) {
  FARHAND_ASSIGN_OR_RETURN(const DType dtype, DTypeFromNumber(number.dtype()));
  const absl::StatusOr<Attrs::mapped_type> value = DecodeValue(number.value());
  if (!value.ok() || !std::holds_alternative<Scalar>(*value))
    return Invalid("the number in its signature has no numeric value");
  return NumberInput{number.position(), dtype, std::get<Scalar>(*value)};
}

void EncodeSpec(const TensorSpec& spec, v1::Listed& listed) {
  listed.set_dtype(static_cast<uint32_t>(spec.dtype));
  listed.mutable_shape()->Assign(spec.shape.begin(), spec.shape.end());
}

absl::StatusOr<TensorSpec> DecodeSpec(uint64_t dtype_number, Shape shape) {
  FARHAND_ASSIGN_OR_RETURN(const DType dtype, DTypeFromNumber(dtype_number));
  TensorSpec spec = {dtype, std::move(shape)};
  FARHAND_RETURN_IF_ERROR(spec.Validate());
  return spec;
}

absl::StatusOr<TensorSpec> DecodeSpec(const v1::Listed& listed) {
  return DecodeSpec(listed.dtype(),
                    Shape(listed.shape().begin(), listed.shape().end()));
}

}  // namespace farhand::internal
