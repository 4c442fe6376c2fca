// Applies a function to each element of arrays with any strides. A thread takes
// a pack of elements if the layouts allow it, and else a single one.

#ifndef FARHAND_KERNELS_CUDA_MAP_CUH_
#define FARHAND_KERNELS_CUDA_MAP_CUH_

#include <cstdint>
#include <cstring>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/pack.cuh"

namespace farhand::internal::cuda {

// An array in device memory, or one value that travels with the launch.
template <typename T>
struct MapInput {
  static MapInput Of(const ArrayRef& array, bool immediate) {
    MapInput input = {};
    if (immediate) {
      std::memcpy(&input.value, array.data, sizeof(T));
    } else {
      input.data = reinterpret_cast<const T*>(array.data);
    }
    return input;
  }

  __device__ T Read(int64_t offset) const {
    T element = value;
    if (data != nullptr) element = data[offset];
    return element;
  }

  // `stride` is 0 or 1.
  template <int kCount>
  __device__ Pack<T, kCount> ReadPack(int64_t offset, int64_t stride) const {
    return stride == 0 ? Pack<T, kCount>::Repeat(Read(offset))
                       : Pack<T, kCount>::Read(data + offset);
  }

  const T* data;  // Null for a value.
  T value;
};

// How many packs of `count` elements the iterations of `nest` begin with. Each
// input must either run along a pack or repeat one element for all of it.
inline int64_t CountPacks(const LoopNest& nest,
                          absl::Span<const ArrayRef> arrays, int count) {
  const auto outer_loops = nest.loops().first(nest.loops().size() - 1);
  if (!outer_loops.empty() && nest.inner().size % count != 0) return 0;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const int64_t stride = nest.inner().strides[i];
    if (stride == 0 && i > 0) continue;
    const auto address = reinterpret_cast<uintptr_t>(arrays[i].data);
    if (stride != 1 || address % (count * ByteWidth(arrays[i].dtype)) != 0)
      return 0;
    for (const LoopNest::Loop& loop : outer_loops) {
      if (loop.strides[i] % count != 0) return 0;
    }
  }
  return nest.iterations() / count;
}

// One step takes a pack, or after the last pack a single element.
template <size_t... kInput, typename Function, typename Out, typename... In>
__device__ void MapStep(std::index_sequence<kInput...>,
                        const Function& function,
                        const Loops<1 + sizeof...(In)>& loops, int64_t packs,
                        int64_t step, Out* out, const MapInput<In>&... in) {
  constexpr int kCount = kPackCount<Out, In...>;
  const auto at = loops.At(step + min(step, packs) * (kCount - 1));
  if constexpr (kCount > 1) {
    if (step < packs) {
      MapPack<Out, kCount, Function, In...>(
          function, in.template ReadPack<kCount>(
                        at[kInput + 1], loops.inner_strides[kInput + 1])...)
          .Write(out + at[0]);
      return;
    }
  }
  out[at[0]] = function(in.Read(at[kInput + 1])...);
}

template <typename Function, typename Out, typename... In>
__global__ void MapElements(
    Function function, const __grid_constant__ Loops<1 + sizeof...(In)> loops,
    int64_t packs, int64_t steps, Out* out, MapInput<In>... in) {
#pragma unroll 1
  for (int64_t step = ThreadIndex(); step < steps; step += GridStride()) {
    MapStep(std::index_sequence_for<In...>(), function, loops, packs, step, out,
            in...);
  }
}

// `arrays` are of `shape`, the output first. It overlaps no input, unless it is
// the very same elements. `immediate`, unless it is 0, is the index of an array
// that is a single element in host memory.
template <typename Out, typename... In, typename Function>
absl::Status Map(Function function, absl::Span<const int64_t> shape,
                 absl::Span<const ArrayRef> arrays, cudaStream_t stream,
                 size_t immediate = 0) {
  constexpr int kCount = kPackCount<Out, In...>;
  const LoopNest nest(shape, arrays);
  const int64_t packs = CountPacks(nest, arrays, kCount);
  const int64_t steps = nest.iterations() - packs * (kCount - 1);
  return [&]<size_t... kInput>(std::index_sequence<kInput...>) {
    return LaunchThreads(
        MapElements<Function, Out, In...>, steps, stream, function,
        Loops<1 + sizeof...(In)>(nest), packs, steps,
        reinterpret_cast<Out*>(arrays[0].data),
        MapInput<In>::Of(arrays[kInput + 1], kInput + 1 == immediate)...);
  }(std::index_sequence_for<In...>());
}

// From the call's inputs, broadcast, to its output.
template <typename Out, typename... In, typename Function>
absl::Status Map(Function function, const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  absl::InlinedVector<ArrayRef, LoopNest::kMaxArrays> arrays = {
      ArrayRef::Of(output)};
  size_t immediate = 0;
  for (const StridedTensor* input : call.inputs) {
    if (input->buffer->immediate()) immediate = arrays.size();
    arrays.push_back(ArrayRef::Broadcast(*input, output.shape()));
  }
  return Map<Out, In...>(function, output.shape(), arrays, StreamOf(call),
                         immediate);
}

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_MAP_CUH_
