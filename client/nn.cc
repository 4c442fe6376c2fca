#include "client/nn.h"

#include "client/session_core.h"

namespace farhand {

using internal::SessionCore;

Tensor Softmax(const Tensor& x, int64_t axis) {
  return SessionCore::Apply("softmax", {x}, {{"axis", axis}});
}

Tensor LayerNorm(const Tensor& x, const Operand& weight, const Operand& bias,
                 double epsilon) {
  return SessionCore::Apply("layer_norm", {x, weight, bias},
                            {{"axis", -1}, {"epsilon", epsilon}});
}

Tensor Gelu(const Tensor& x) { return SessionCore::Apply("gelu", {x}); }
Tensor GeluTanh(const Tensor& x) {
  return SessionCore::Apply("gelu_tanh", {x});
}

std::array<Tensor, 2> TopK(const Tensor& x, int64_t k, int64_t axis) {
  return SessionCore::Split<2>("top_k", x, {{"axis", axis}, {"k", k}});
}

}  // namespace farhand
