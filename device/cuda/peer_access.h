#ifndef FARHAND_DEVICE_CUDA_PEER_ACCESS_H_
#define FARHAND_DEVICE_CUDA_PEER_ACCESS_H_

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "device/cuda/cuda_pool.h"

namespace farhand::internal::cuda {

// Decides which of a process's GPUs copy to each other directly. The others'
// copies pass through the host. Thread-safe.
//
// The driver's word is not enough: behind an IOMMU, a direct copy over PCIe can
// be lost without any error. So each pair first copies a test pattern.
class PeerAccess {
 public:
  // One for each GPU, by ordinal.
  explicit PeerAccess(std::vector<std::shared_ptr<CudaPool>> pools)
      : pools_(std::move(pools)) {}

  // Call before each copy between two GPUs. The first call for a pair blocks
  // while it tests them.
  void Connect(int one, int other);

 private:
  const std::vector<std::shared_ptr<CudaPool>> pools_;
  std::mutex mu_;  // Not a Mutex, since the test waits.
  absl::flat_hash_set<std::pair<int, int>> decided_;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_PEER_ACCESS_H_
