// Applies a function to each element: one kernel for contiguous arrays, and one
// for any strides.

#ifndef FARHAND_KERNELS_CUDA_MAP_CUH_
#define FARHAND_KERNELS_CUDA_MAP_CUH_

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "kernels/cuda/grid.cuh"

namespace farhand::internal::cuda {

// Read and written in one instruction.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T of[kCount];
};

template <int kCount, typename Function, typename Out, typename... In>
__device__ Pack<Out, kCount> MapPack(const Function& function,
                                     const Pack<In, kCount>... in) {
  Pack<Out, kCount> out;
#pragma unroll
  for (int i = 0; i < kCount; ++i) out.of[i] = function(in.of[i]...);
  return out;
}

template <int kCount, typename Function, typename Out, typename... In>
__global__ void MapContiguous(Function function, int64_t size, Out* out,
                              const In*... in) {
  const int64_t packs = size / kCount;
  for (int64_t i = ThreadIndex(); i < packs; i += GridStride()) {
    reinterpret_cast<Pack<Out, kCount>*>(out)[i] =
        MapPack<kCount, Function, Out, In...>(
            function, reinterpret_cast<const Pack<In, kCount>*>(in)[i]...);
  }
  if (const int64_t i = packs * kCount + ThreadIndex(); i < size)
    out[i] = function(in[i]...);
}

template <size_t... kInput, typename Function, typename Offsets, typename Out,
          typename... In>
__device__ void MapElement(std::index_sequence<kInput...>,
                           const Function& function, const Offsets& at,
                           Out* out, const In*... in) {
  out[at[0]] = function(in[at[kInput + 1]]...);
}

template <typename Function, typename Out, typename... In>
__global__ void MapStrided(
    Function function, const __grid_constant__ Loops<1 + sizeof...(In)> loops,
    Out* out, const In*... in) {
  for (int64_t i = ThreadIndex(); i < loops.iterations; i += GridStride()) {
    MapElement(std::index_sequence_for<In...>(), function, loops.At(i), out,
               in...);
  }
}

// `arrays` are of `shape`, the output first. It overlaps no input, unless it is
// the very same elements.
template <typename Out, typename... In, typename Function>
absl::Status Map(Function function, absl::Span<const int64_t> shape,
                 absl::Span<const ArrayRef> arrays, cudaStream_t stream) {
  constexpr int kCount = 16 / std::max({sizeof(Out), sizeof(In)...});
  const LoopNest nest(shape, arrays);
  bool packs = nest.loops().size() == 1;
  for (size_t i = 0; i < arrays.size(); ++i) {
    packs &= nest.inner().strides[i] == 1 &&
             reinterpret_cast<uintptr_t>(arrays[i].data) %
                     (kCount * ByteWidth(arrays[i].dtype)) ==
                 0;
  }
  return [&]<size_t... kInput>(std::index_sequence<kInput...>) {
    Out* const out = reinterpret_cast<Out*>(arrays[0].data);
    if (packs) {
      return LaunchThreads(
          MapContiguous<kCount, Function, Out, In...>,
          CeilDiv(nest.iterations(), kCount), stream, function,
          nest.iterations(), out,
          reinterpret_cast<const In*>(arrays[kInput + 1].data)...);
    }
    return LaunchThreads(
        MapStrided<Function, Out, In...>, nest.iterations(), stream, function,
        Loops<1 + sizeof...(In)>(nest), out,
        reinterpret_cast<const In*>(arrays[kInput + 1].data)...);
  }(std::index_sequence_for<In...>());
}

// From the call's inputs, broadcast, to its output.
template <typename Out, typename... In, typename Function>
absl::Status Map(Function function, const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  absl::InlinedVector<ArrayRef, LoopNest::kMaxArrays> arrays = {
      ArrayRef::Of(output)};
  for (const StridedTensor* input : call.inputs)
    arrays.push_back(ArrayRef::Broadcast(*input, output.shape()));
  return Map<Out, In...>(function, output.shape(), arrays, StreamOf(call));
}

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_MAP_CUH_
