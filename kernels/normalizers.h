// The arithmetic of softmax and layer_norm on one line, for every backend.
//
// A Team is the threads that share the line. Each takes the elements from
// first() on, step() apart; Sum() and Max() pool a value from each, and give
// all the result.

#ifndef FARHAND_KERNELS_NORMALIZERS_H_
#define FARHAND_KERNELS_NORMALIZERS_H_

#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/element.h"

namespace farhand::internal::normalizers {

template <typename T>
struct Line {
  FARHAND_HOST_DEVICE Computed<T> operator[](int64_t i) const {
    return Load(data + i * stride);
  }
  FARHAND_HOST_DEVICE void Set(int64_t i, Computed<T> value) const {
    data[i * stride] = Convert<T>(value);
  }

  T* data;
  int64_t stride;
};

template <typename T>
struct Softmax {
  template <typename Team>
  FARHAND_HOST_DEVICE void operator()(const Team& team, Line<T> in, Line<T> out,
                                      int64_t size) const {
    Computed<T> top = -std::numeric_limits<Computed<T>>::infinity();
    for (int64_t i = team.first(); i < size; i += team.step())
      top = in[i] > top ? in[i] : top;
    top = static_cast<Computed<T>>(team.Max(top));
    double sum = 0;
    for (int64_t i = team.first(); i < size; i += team.step())
      sum += std::exp(in[i] - top);
    const auto total = static_cast<Computed<T>>(team.Sum(sum));
    for (int64_t i = team.first(); i < size; i += team.step())
      out.Set(i, std::exp(in[i] - top) / total);
  }
};

// The variance takes a pass of its own, so that a large mean does not drown it.
template <typename T>
struct LayerNorm {
  template <typename Team>
  FARHAND_HOST_DEVICE void operator()(const Team& team, Line<T> in, Line<T> out,
                                      int64_t size) const {
    double sum = 0;
    for (int64_t i = team.first(); i < size; i += team.step()) sum += in[i];
    const double mean = team.Sum(sum) / static_cast<double>(size);
    double squares = 0;
    for (int64_t i = team.first(); i < size; i += team.step())
      squares += (in[i] - mean) * (in[i] - mean);
    const double scale =
        1 / std::sqrt(team.Sum(squares) / static_cast<double>(size) + epsilon);
    for (int64_t i = team.first(); i < size; i += team.step())
      out.Set(i, static_cast<Computed<T>>((in[i] - mean) * scale) * weight[i] +
                     bias[i]);
  }

  Line<T> weight;
  Line<T> bias;
  double epsilon;
};

}  // namespace farhand::internal::normalizers

#endif  // FARHAND_KERNELS_NORMALIZERS_H_
