#ifndef FARHAND_PYTORCH_BACKEND_ATTENTION_H_
#define FARHAND_PYTORCH_BACKEND_ATTENTION_H_

#include <torch/library.h>

namespace farhand::pytorch {

// Lets scaled_dot_product_attention choose a fused kernel that the worker has.
// Without this it always forms the whole matrix of scores.
void RegisterAttention(torch::Library& library);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_ATTENTION_H_
