#ifndef FARHAND_TENSOR_SHAPE_H_
#define FARHAND_TENSOR_SHAPE_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"

namespace farhand {

// Dimensions, outermost first; at most 32 of them. Empty for a scalar.
using Shape = absl::InlinedVector<int64_t, 4>;

}  // namespace farhand

#endif  // FARHAND_TENSOR_SHAPE_H_
