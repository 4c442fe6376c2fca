// A team is the neighbouring threads that share one job, such as a row to sum.
// Its size is a power of two that the host picks for each launch, so one kernel
// serves both many short rows and a few long ones.

#ifndef FARHAND_KERNELS_CUDA_TEAM_CUH_
#define FARHAND_KERNELS_CUDA_TEAM_CUH_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "kernels/cuda/grid.cuh"

namespace farhand::internal::cuda {

inline constexpr unsigned kAllLanes = ~0U;
// The most threads that a block can have.
inline constexpr int kMaxTeamThreads = 1024;

__device__ inline int Lane() { return threadIdx.x % kWarpThreads; }

// The `value` of the thread in `lane`. The whole warp must call it.
template <typename T>
__device__ T FromLane(const T& value, int lane) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  uint32_t words[kWords] = {};
  std::memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int i = 0; i < kWords; ++i)
    words[i] = __shfl_sync(kAllLanes, words[i], lane);
  T result;
  std::memcpy(&result, words, sizeof(T));
  return result;
}

// The teams of one launch, and as a kernel's parameter, the calling thread's.
class Teams {
 public:
  Teams(int64_t jobs, int size)
      : jobs_(jobs),
        size_(size),
        size_bits_(std::countr_zero(static_cast<unsigned>(size))) {}

  // The size for jobs of `reads` memory accesses each. Up to a warp, threads
  // that share an `adjacent` stretch of memory read it together. Otherwise they
  // are added only to fill the GPU.
  static int SizeFor(int64_t jobs, int64_t reads, bool adjacent, int most) {
    constexpr int kReadsWorthAThread = 4;
    int size = 1;
    while (
        size < most && size * kReadsWorthAThread < reads &&
        ((adjacent && size < kWarpThreads) || jobs < kThreadsToFillGpu / size))
      size *= 2;
    return size;
  }

  // Runs kernel(*this, arguments...).
  template <typename... Parameters, typename... Arguments>
  absl::Status Launch(void (*kernel)(Teams, Parameters...), cudaStream_t stream,
                      const Arguments&... arguments) const {
    const int block_threads = std::max(size(), kBlockThreads);
    return LaunchBlocks(kernel, CeilDiv(jobs_, block_threads / size()),
                        block_threads, stream, *this, arguments...);
  }

  __host__ __device__ int size() const { return size_; }
  // The calling thread's place in its team.
  __device__ int rank() const { return threadIdx.x & (size() - 1); }

  // Calls work(job, real) for each job of the calling thread's team. All teams
  // of a block make as many calls, so that they can call Pool(). A job that
  // only makes up the number is not `real`, and must touch no memory.
  template <typename Work>
  __device__ void ForEachJob(Work work) const {
    const int64_t in_block = blockDim.x >> size_bits_;
#pragma unroll 1
    for (int64_t first = blockIdx.x * in_block; first < jobs_;
         first += gridDim.x * in_block) {
      const int64_t job = first + (threadIdx.x >> size_bits_);
      work(job, job < jobs_);
    }
  }

  // Combines a value from each thread of the team, in a fixed order, and gives
  // all of them the result. The whole block must call it.
  template <typename T, typename Combine>
  __device__ T Pool(T value, Combine combine) const {
    value = PoolLanes(value, combine, min(size(), kWarpThreads));
    if (size() <= kWarpThreads) return value;

    __shared__ T of_warp[kMaxTeamThreads / kWarpThreads];
    if (Lane() == 0) of_warp[threadIdx.x / kWarpThreads] = value;
    __syncthreads();
    const int warps = size() / kWarpThreads;
    const int first_warp = (threadIdx.x - rank()) / kWarpThreads;
    value = of_warp[first_warp + (Lane() & (warps - 1))];
    __syncthreads();  // Before the array is written again.
    return PoolLanes(value, combine, warps);
  }

 private:
  // Pools each group of `lanes` neighbours in the warp.
  template <typename T, typename Combine>
  __device__ static T PoolLanes(T value, Combine combine, int lanes) {
#pragma unroll 1
    for (int distance = 1; distance < lanes; distance *= 2)
      value = combine(value, FromLane(value, Lane() ^ distance));
    return value;
  }

  int64_t jobs_;
  int size_;
  int size_bits_;  // Its logarithm.
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_TEAM_CUH_
