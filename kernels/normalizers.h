// The arithmetic of softmax and layer_norm on one line, for every backend.
//
// A Team is the threads that share the line, each of which takes some of its
// positions i. It has these methods:
//   length()                   The number of positions in the line.
//   ForEach(in, visit)         Calls visit(in[i]) at the thread's positions.
//   Map(out, function, in...)  Sets out[i] to function(in[i]...) at them.
//   Sum(value), Max(value)     Pool a value from each thread, and give all of
//                              them the result.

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
  using Value = Computed<T>;

  template <typename Team>
  FARHAND_HOST_DEVICE void operator()(const Team& team, Line<T> in,
                                      Line<T> out) const {
    Value top = -std::numeric_limits<Value>::infinity();
    team.ForEach(in, [&](Value x) { top = x > top ? x : top; });
    top = team.Max(top);
    double sum = 0;
    team.ForEach(in, [&](Value x) { sum += std::exp(x - top); });
    const auto total = static_cast<Value>(team.Sum(sum));
    team.Map(out, [&](Value x) { return std::exp(x - top) / total; }, in);
  }
};

// The variance takes a pass of its own, so that a large mean does not drown it.
template <typename T>
struct LayerNorm {
  using Value = Computed<T>;

  template <typename Team>
  FARHAND_HOST_DEVICE void operator()(const Team& team, Line<T> in,
                                      Line<T> out) const {
    const auto length = static_cast<double>(team.length());
    double sum = 0;
    team.ForEach(in, [&](Value x) { sum += x; });
    const double mean = team.Sum(sum) / length;
    double squares = 0;
    team.ForEach(in, [&](Value x) { squares += (x - mean) * (x - mean); });
    const double scale = 1 / std::sqrt(team.Sum(squares) / length + epsilon);
    team.Map(
        out,
        [&](Value x, Value times, Value plus) {
          return static_cast<Value>((x - mean) * scale) * times + plus;
        },
        in, weight, bias);
  }

  Line<T> weight;
  Line<T> bias;
  double epsilon;
};

}  // namespace farhand::internal::normalizers

#endif  // FARHAND_KERNELS_NORMALIZERS_H_
