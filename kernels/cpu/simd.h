// Loops over contiguous floats and doubles, in the widest vectors that this
// processor has. An output may be the input itself.

#ifndef FARHAND_KERNELS_CPU_SIMD_H_
#define FARHAND_KERNELS_CPU_SIMD_H_

#include <concepts>
#include <cstdint>

namespace farhand::internal::cpu::simd {

template <typename T>
concept Lane = std::same_as<T, float> || std::same_as<T, double>;

template <Lane T>
struct Loops {
  using Map = void (*)(const T* in, T* out, int64_t size);

  // For this processor.
  static const Loops& Get();

  Map exp;
  Map tanh;
  Map gelu_tanh;
  Map softmax;

  // Writing past the cache spares reading the output's memory first.
  using Zip = void (*)(const T* left, const T* right, T* out, int64_t size,
                       bool past_cache);
  Zip add;
  Zip subtract;
  Zip multiply;

  // In double precision.
  double (*sum)(const T* in, int64_t size);
  void (*add_rows)(const T* matrix, int64_t pitch, int64_t depth, int64_t width,
                   double* sums);

  // A vector times a matrix of `depth` by `width`, whose rows, or else whose
  // columns, are contiguous and `pitch` apart.
  using Product = void (*)(const T* vector, const T* matrix, int64_t pitch,
                           int64_t depth, int64_t width, T* out);
  Product times_rows;
  Product times_columns;
};

}  // namespace farhand::internal::cpu::simd

#endif  // FARHAND_KERNELS_CPU_SIMD_H_
