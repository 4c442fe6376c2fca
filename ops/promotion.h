// NumPy 2's type promotion, with bfloat16 as a second 16-bit float.

#ifndef FARHAND_OPS_PROMOTION_H_
#define FARHAND_OPS_PROMOTION_H_

#include "absl/types/span.h"
#include "ops/attrs.h"
#include "tensor/dtype.h"

namespace farhand::internal {

// The smallest dtype that holds both, or else float64.
DType Promote(DType a, DType b);

// The dtype of an op's operands taken together. `numbers` are the
// DefaultDType() of each plain number. As in NumPy, a number's width does not
// count: it changes the result only if it is of a higher kind, as 0.5 is beside
// an int8 tensor.
DType CommonDType(absl::Span<const DType> tensors,
                  absl::Span<const DType> numbers);

// bool, int64, uint64, float64 or complex128.
DType DefaultDType(const Scalar& scalar);

// The dtype of a complex one's parts; any other is left as it is.
DType RealDType(DType dtype);

// Choices for OpDef::operand_dtype.
inline DType Unchanged(DType dtype) { return dtype; }
DType SmallestInexact(DType dtype);  // int8 gives float16.
DType InexactOrFloat64(DType dtype);
DType Accumulated(DType dtype);  // Integers and bool give 64 bits.

}  // namespace farhand::internal

#endif  // FARHAND_OPS_PROMOTION_H_
