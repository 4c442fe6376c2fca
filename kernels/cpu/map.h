// Applies a function to each element of strided arrays. Only the inner loop is
// a template, which keeps the code small and quick to compile.

#ifndef FARHAND_KERNELS_CPU_MAP_H_
#define FARHAND_KERNELS_CPU_MAP_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "kernels/element.h"
#include "kernels/kernel.h"
#include "kernels/loop_nest.h"

namespace farhand::internal::cpu {

// Where a run of the inner loop starts in each array, the output first.
using RowStarts = std::array<std::byte*, LoopNest::kMaxArrays>;
using RowFunction = void (*)(const RowStarts& starts,
                             const LoopNest::Loop& loop);

// Elements that are worth handing to another thread.
inline constexpr int64_t kGrain = 1 << 16;

// The grain for things of `elements` each.
inline int64_t GrainOf(int64_t elements) {
  return 1 + kGrain / std::max<int64_t>(elements, 1);
}

// `arrays` are of `shape`, the output first. It overlaps no input, except that
// a binary op's output may be the very same elements as an input.
void Map(absl::Span<const int64_t> shape, absl::Span<const ArrayRef> arrays,
         RowFunction row, Team team);

// From the call's inputs, broadcast, to its output.
void Map(const KernelCall& call, RowFunction row);

// Whether a loop of its own for unit strides would gain from SIMD.
template <typename... Types>
inline constexpr bool kVectorizes = (std::is_arithmetic_v<Types> && ...);

template <typename Functor, typename Out, typename In>
void UnaryRow(const RowStarts& starts, const LoopNest::Loop& loop) {
  Out* __restrict const out = reinterpret_cast<Out*>(starts[0]);
  const In* const in = reinterpret_cast<const In*>(starts[1]);
  const auto run = [out, in, size = loop.size](int64_t out_stride,
                                               int64_t in_stride) {
    for (int64_t i = 0; i < size; ++i)
      out[i * out_stride] = Convert<Out>(Functor()(Load(in + i * in_stride)));
  };
  if (kVectorizes<Out, In> && loop.strides[0] == 1 && loop.strides[1] == 1) {
    run(1, 1);
  } else {
    run(loop.strides[0], loop.strides[1]);
  }
}

// The output must be row-major.
template <typename Functor, typename Out, typename In>
void BinaryRow(const RowStarts& starts, const LoopNest::Loop& loop) {
  Out* const out = reinterpret_cast<Out*>(starts[0]);
  const In* const a = reinterpret_cast<const In*>(starts[1]);
  const In* const b = reinterpret_cast<const In*>(starts[2]);
  const auto run = [out, a, b, size = loop.size](int64_t a_stride,
                                                 int64_t b_stride) {
    for (int64_t i = 0; i < size; ++i) {
      out[i] = Convert<Out>(
          Functor()(Load(a + i * a_stride), Load(b + i * b_stride)));
    }
  };
  if (kVectorizes<In> && loop.strides[1] == 1 && loop.strides[2] == 1) {
    run(1, 1);
  } else if (kVectorizes<In> && loop.strides[1] == 1 && loop.strides[2] == 0) {
    run(1, 0);
  } else {
    run(loop.strides[1], loop.strides[2]);
  }
}

}  // namespace farhand::internal::cpu

#endif  // FARHAND_KERNELS_CPU_MAP_H_
