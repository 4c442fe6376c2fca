// Indexing and launching, for every CUDA kernel. Indices are 64-bit throughout.

#ifndef FARHAND_KERNELS_CUDA_GRID_CUH_
#define FARHAND_KERNELS_CUDA_GRID_CUH_

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/cuda_kernels.h"
#include "kernels/element.h"
#include "kernels/loop_nest.h"

namespace farhand::internal::cuda {

inline constexpr int kBlockThreads = 256;

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Runs `kernel` on enough threads, or on as many as is sensible: kernels loop
// with GridStride(). With none, it does nothing.
template <typename... Parameters, typename... Arguments>
absl::Status LaunchThreads(void (*kernel)(Parameters...), int64_t threads,
                           cudaStream_t stream, const Arguments&... arguments) {
  if (threads == 0) return absl::OkStatus();
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>(
      std::min<int64_t>(CeilDiv(threads, kBlockThreads), 1 << 22)));
  config.blockDim = dim3(kBlockThreads);
  config.stream = stream;
  return FARHAND_CUDA(cudaLaunchKernelEx, &config, kernel, arguments...);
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

  explicit Loops(const LoopNest& nest)
      : depth(static_cast<int>(nest.loops().size())),
        iterations(nest.iterations()) {
    for (int level = 0; level < depth; ++level) {
      sizes[level] = nest.loops()[level].size;
      std::copy_n(nest.loops()[level].strides.begin(), kArrays, strides[level]);
    }
  }

  // A single loop takes no division.
  __host__ __device__ Offsets At(int64_t iteration) const {
    Offsets offsets = {};
    for (int level = depth - 1; level >= 0; --level) {
      const int64_t outer = level == 0 ? 0 : iteration / sizes[level];
      const int64_t index = iteration - outer * sizes[level];
      for (int array = 0; array < kArrays; ++array)
        offsets.of[array] += index * strides[level][array];
      iteration = outer;
    }
    return offsets;
  }

  int depth;
  int64_t iterations;
  int64_t sizes[kMaxRank] = {};
  int64_t strides[kMaxRank][kArrays] = {};
};

// Calls visitor<Bits>() with a type that is as wide as `dtype`, for kernels
// that only move elements. Device memory is aligned for it.
template <typename Visitor>
absl::Status VisitWidth(DType dtype, Visitor visitor) {
  switch (ByteWidth(dtype)) {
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
