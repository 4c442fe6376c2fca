// Farhand's own rules for the layouts of a few ops' results. An op has one if
// PyTorch's meta kernel is missing, differs from the real kernels, or is slow
// and needed anew for each length of a generated text.

#ifndef FARHAND_PYTORCH_BACKEND_SHAPE_RULES_H_
#define FARHAND_PYTORCH_BACKEND_SHAPE_RULES_H_

#include <string_view>

#include "pytorch/backend/op_traits.h"

namespace farhand::pytorch {

// Either function may be null. Both run in a Rehearsal. If one throws, the op
// is run and waited for, so that its real kernel words the error.
struct ShapeRule {
  std::string_view op;
  // Returns the op's results, in place of PyTorch's shape function.
  torch::jit::Stack (*infer)(Values arguments, bool on_gpu) = nullptr;
  // Amends the results of PyTorch's shape function.
  void (*correct)(Values arguments, torch::jit::Stack& results) = nullptr;
};

// Null if the op has none.
const ShapeRule* FindShapeRule(std::string_view op);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_SHAPE_RULES_H_
