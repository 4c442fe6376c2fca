// Attributes, numbers and tensor specs to and from the wire.

#ifndef FARHAND_OPS_SIGNATURE_CODEC_H_
#define FARHAND_OPS_SIGNATURE_CODEC_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "ops/attrs.h"
#include "proto/worker.pb.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

void EncodeAttrs(const Attrs& attrs, v1::Signature& signature);

absl::StatusOr<Attrs> DecodeAttrs(const v1::Signature& signature);

// An op's input that travels in its signature. See v1::Signature::Number.
struct NumberInput {
  // Those of the "fill" op that would make the input.
  Attrs FillAttrs() const;

  uint32_t position;
  DType dtype;
  Scalar value;
};

void EncodeNumber(const NumberInput& number, v1::Signature& signature);

// Checks the fields' types, but not that the dtype holds the value.
absl::StatusOr<NumberInput> DecodeNumber(const v1::Signature::Number& number);

void EncodeSpec(const TensorSpec& spec, v1::Listed& listed);

// These check a dtype and shape that came in a message, so the result is valid.
absl::StatusOr<TensorSpec> DecodeSpec(uint64_t dtype_number, Shape shape);
absl::StatusOr<TensorSpec> DecodeSpec(const v1::Listed& listed);

}  // namespace farhand::internal

#endif  // FARHAND_OPS_SIGNATURE_CODEC_H_
