// The fused ops of neural networks. They take real numbers, and but for TopK
// promote integers as Exp does.

#ifndef FARHAND_CLIENT_NN_H_
#define FARHAND_CLIENT_NN_H_

#include <array>
#include <cstdint>

#include "client/tensor.h"

namespace farhand {

Tensor Softmax(const Tensor& x, int64_t axis = -1);

// (x - mean) / sqrt(variance + epsilon) * weight + bias, along the last axis.
// The weight and the bias are vectors of its length, or numbers.
Tensor LayerNorm(const Tensor& x, const Operand& weight = 1,
                 const Operand& bias = 0, double epsilon = 1e-5);

// x times the normal distribution function of x.
Tensor Gelu(const Tensor& x);
// The approximation of that by tanh, which GPT-2 uses.
Tensor GeluTanh(const Tensor& x);

// The `k` largest along the axis, largest first, and their int64 indices. NaN
// counts as largest, and of equals the earlier comes first.
std::array<Tensor, 2> TopK(const Tensor& x, int64_t k, int64_t axis = -1);

}  // namespace farhand

#endif  // FARHAND_CLIENT_NN_H_
