// NumPy 2's type promotion, with bfloat16 as a second 16-bit float.

#ifndef FARHAND_OPS_PROMOTION_H_
#define FARHAND_OPS_PROMOTION_H_

#include "ops/attrs.h"
#include "tensor/dtype.h"

namespace farhand::internal {

// The smallest dtype that holds both, or else float64.
DType Promote(DType a, DType b);

// The tensor's dtype, unless the scalar is of a higher kind.
DType Promote(DType tensor, const Scalar& scalar);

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
