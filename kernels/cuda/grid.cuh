// Indexing and launching, for every CUDA kernel. Indices are 64-bit throughout.

#ifndef FARHAND_KERNELS_CUDA_GRID_CUH_
#define FARHAND_KERNELS_CUDA_GRID_CUH_

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/cuda_kernels.h"
#include "kernels/cuda/divider.h"
#include "kernels/element.h"
#include "kernels/loop_nest.h"

namespace farhand::internal::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;
// About as many as the largest GPUs run at once.
inline constexpr int64_t kThreadsToFillGpu = 1 << 18;

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Runs `kernel` on enough blocks, or on as many as is sensible: kernels loop
// over the rest. With none, it does nothing.
template <typename... Parameters, typename... Arguments>
absl::Status LaunchBlocks(void (*kernel)(Parameters...), int64_t blocks,
                          int block_threads, cudaStream_t stream,
                          const Arguments&... arguments) {
  if (blocks == 0) return absl::OkStatus();
  cudaLaunchConfig_t config = {};
  config.gridDim =
      dim3(static_cast<unsigned>(std::min<int64_t>(blocks, 1 << 22)));
  config.blockDim = dim3(block_threads);
  config.stream = stream;
  return FARHAND_CUDA(cudaLaunchKernelEx, &config, kernel, arguments...);
}

// For a kernel that loops from ThreadIndex() by GridStride().
template <typename... Parameters, typename... Arguments>
absl::Status LaunchThreads(void (*kernel)(Parameters...), int64_t threads,
                           cudaStream_t stream, const Arguments&... arguments) {
  return LaunchBlocks(kernel, CeilDiv(threads, kBlockThreads), kBlockThreads,
                      stream, arguments...);
}

__device__ inline int64_t ThreadIndex() {
  return int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
}
__device__ inline int64_t GridStride() {
  return int64_t{gridDim.x} * kBlockThreads;
}

// A LoopNest over kArrays arrays, as a kernel's parameter.
template <int kArrays>
struct Loops {
  struct Offsets {
    __host__ __device__ int64_t operator[](int array) const {
      return of[array];
    }
    int64_t of[kArrays];
  };

  // A loop around another.
  struct Outer {
    Divider inner_size;
    // The loop's strides, less the distance that the loop inside it covers.
    // With these, At() needs only quotients, and no remainders.
    int64_t jumps[kArrays];
  };

  explicit Loops(const LoopNest& nest)
      : iterations(nest.iterations()),
        outer_count(static_cast<int>(nest.loops().size()) - 1) {
    std::copy_n(nest.inner().strides.begin(), kArrays, inner_strides);
    for (int level = 0; level < outer_count; ++level) {
      const LoopNest::Loop& inner = nest.loops()[outer_count - level];
      const LoopNest::Loop& outer = nest.loops()[outer_count - level - 1];
      outers[level].inner_size = Divider(inner.size);
      for (int array = 0; array < kArrays; ++array) {
        outers[level].jumps[array] =
            outer.strides[array] - inner.size * inner.strides[array];
      }
    }
  }

  __device__ Offsets At(int64_t iteration) const {
    Offsets offsets;
    for (int array = 0; array < kArrays; ++array)
      offsets.of[array] = iteration * inner_strides[array];
#pragma unroll 1
    for (int level = 0; level < outer_count; ++level) {
      iteration = outers[level].inner_size.Divide(iteration);
      for (int array = 0; array < kArrays; ++array)
        offsets.of[array] += iteration * outers[level].jumps[array];
    }
    return offsets;
  }

  int64_t iterations;
  int64_t inner_strides[kArrays];
  int outer_count;
  Outer outers[kMaxRank - 1] = {};  // Innermost first.
};

// Calls visitor<Bits>() with a type of that size and alignment, for kernels
// that only move elements. `bytes` is a power of two up to 16.
template <typename Visitor>
absl::Status VisitWidth(int64_t bytes, Visitor visitor) {
  switch (bytes) {
    case 1:
      return visitor.template operator()<uint8_t>();
    case 2:
      return visitor.template operator()<uint16_t>();
    case 4:
      return visitor.template operator()<uint32_t>();
    case 8:
      return visitor.template operator()<uint64_t>();
    default:
      return visitor.template operator()<uint4>();
  }
}

// Returns visitor<T>(). GpuKernelTakes() keeps complex dtypes away.
template <typename Visitor>
absl::Status VisitRealDType(DType dtype, Visitor visitor) {
  absl::Status status =
      absl::UnimplementedError("no CUDA kernel for this dtype");
  VisitDType(dtype, [&]<typename T>() {
    if constexpr (!Complex<T>) status = visitor.template operator()<T>();
  });
  return status;
}

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_GRID_CUH_
