#ifndef FARHAND_DEVICE_CUDA_CUDA_POOL_H_
#define FARHAND_DEVICE_CUDA_CUDA_POOL_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"

namespace farhand::internal::cuda {

// One of CUDA's stream-ordered memory pools, which keeps all freed memory until
// it is trimmed. Thread-safe. It gives its GPU a context only on first use.
//
// Farhand frees a buffer only after it has seen the work on it finish. So all
// allocations and frees can go on one stream that runs nothing else. Another
// stream may use a block once it has been ordered after that one.
class CudaPool {
 public:
  explicit CudaPool(int ordinal) : ordinal_(ordinal) {}
  CudaPool(const CudaPool&) = delete;
  CudaPool& operator=(const CudaPool&) = delete;
  ~CudaPool();

  int ordinal() const { return ordinal_; }

  absl::StatusOr<std::byte*> Take(int64_t bytes) ABSL_LOCKS_EXCLUDED(mu_);
  void Return(std::byte* block) ABSL_LOCKS_EXCLUDED(mu_);

  // Lets later work on `stream` use the blocks taken so far. Does not block.
  absl::Status Order(cudaStream_t stream) ABSL_LOCKS_EXCLUDED(mu_);
  // The same for every stream, but the host waits.
  absl::Status Synchronize() ABSL_LOCKS_EXCLUDED(mu_);

  // What the pool has from the driver, taken or not.
  absl::StatusOr<int64_t> HeldBytes() ABSL_LOCKS_EXCLUDED(mu_);
  // Gives unused memory back to the driver, until it holds about `bytes`.
  absl::Status Trim(int64_t bytes) ABSL_LOCKS_EXCLUDED(mu_);

  // Lets the GPU `peer` reach the pool's memory directly. A pool ignores
  // cudaDeviceEnablePeerAccess.
  absl::Status OpenTo(int peer) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  // Runs `action` with the GPU current, the mutex held and the pool made.
  template <typename Action>
  absl::Status WhenOpen(Action action) ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Open() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const int ordinal_;

  Mutex mu_;
  cudaMemPool_t pool_ ABSL_GUARDED_BY(mu_) = nullptr;
  cudaStream_t stream_ ABSL_GUARDED_BY(mu_) = nullptr;
  cudaEvent_t fence_ ABSL_GUARDED_BY(mu_) = nullptr;
  std::vector<int> peers_ ABSL_GUARDED_BY(mu_);
  // How many blocks have been taken: in all, before the fence was last
  // recorded, and before each stream last waited for it.
  uint64_t taken_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t fenced_ ABSL_GUARDED_BY(mu_) = 0;
  absl::flat_hash_map<cudaStream_t, uint64_t> ordered_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_POOL_H_
