// Functors for the activations of neural networks.

#ifndef FARHAND_KERNELS_FUNCTORS_ACTIVATION_H_
#define FARHAND_KERNELS_FUNCTORS_ACTIVATION_H_

#include <cmath>
#include <concepts>
#include <numbers>
#include <string_view>

#include "kernels/element.h"

namespace farhand::internal::functors {

// `x` times a probability. At minus infinity the product's limit is 0.
template <std::floating_point T>
FARHAND_HOST_DEVICE T Gated(T x, T gate) {
  return gate == 0 ? -gate : x * gate;
}

struct Gelu {
  static constexpr std::string_view kName = "gelu";
  template <std::floating_point T>
  FARHAND_HOST_DEVICE T operator()(T x) const {
    // 1 + erf() would lose the left tail.
    return Gated(x, std::erfc(x * T(-std::numbers::sqrt2 / 2)) / 2);
  }
};

// x (1 + tanh(u)) / 2, which is x / (1 + exp(-2u)).
struct GeluTanh {
  static constexpr std::string_view kName = "gelu_tanh";
  // -2u = x (kLinear + kCubic x x)
  static constexpr double kLinear =
      -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = 0.044715 * kLinear;

  template <std::floating_point T>
  FARHAND_HOST_DEVICE T operator()(T x) const {
    return Gated(x, 1 / (1 + std::exp(x * (T(kLinear) + T(kCubic) * x * x))));
  }
};

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_ACTIVATION_H_
