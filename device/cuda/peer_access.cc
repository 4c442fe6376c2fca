#include "device/cuda/peer_access.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "absl/log/log.h"
#include "device/cuda/cuda_calls.h"

namespace farhand::internal::cuda {
namespace {

using Pattern = std::vector<uint32_t>;
constexpr int64_t kPatternBytes = 256 << 10;

Pattern CountingFrom(uint32_t first) {
  Pattern pattern(kPatternBytes / sizeof(uint32_t));
  std::iota(pattern.begin(), pattern.end(), first);
  return pattern;
}

// A block on one GPU that another can reach. It has a pool of its own, so that
// a failed test leaves no trace.
class TestBlock {
 public:
  explicit TestBlock(int ordinal) : pool_(ordinal) {}
  ~TestBlock() {
    if (data_ != nullptr) pool_.Return(data_);
    if (stream_ != nullptr)
      LogIfFailed(FARHAND_CUDA(cudaStreamDestroy, stream_));
  }

  absl::Status OpenTo(int peer) {
    const ScopedDevice device(pool_.ordinal());
    FARHAND_RETURN_IF_ERROR(pool_.OpenTo(peer));
    FARHAND_CUDA_OR_RETURN(cudaStreamCreateWithFlags, &stream_,
                           cudaStreamNonBlocking);
    FARHAND_ASSIGN_OR_RETURN(data_, pool_.Take(kPatternBytes));
    return pool_.Synchronize();
  }

  // Whether a copy from `source` arrives whole.
  absl::StatusOr<bool> Receives(const TestBlock& source) const {
    const Pattern sent = CountingFrom(1);
    Pattern seen = CountingFrom(2);
    FARHAND_RETURN_IF_ERROR(source.Copy(source.data_, sent.data()));
    FARHAND_RETURN_IF_ERROR(Copy(data_, seen.data()));
    const ScopedDevice device(pool_.ordinal());
    FARHAND_CUDA_OR_RETURN(cudaMemcpyPeerAsync, data_, pool_.ordinal(),
                           source.data_, source.pool_.ordinal(), kPatternBytes,
                           stream_);
    FARHAND_RETURN_IF_ERROR(Copy(seen.data(), data_));
    return seen == sent;
  }

 private:
  absl::Status Copy(void* to, const void* from) const {
    const ScopedDevice device(pool_.ordinal());
    FARHAND_CUDA_OR_RETURN(cudaMemcpyAsync, to, from, kPatternBytes,
                           cudaMemcpyDefault, stream_);
    return FARHAND_CUDA(cudaStreamSynchronize, stream_);
  }

  CudaPool pool_;
  cudaStream_t stream_ = nullptr;
  std::byte* data_ = nullptr;
};

absl::StatusOr<bool> CopiesArrive(int one, int other) {
  for (const auto& [device, peer] : {std::pair(one, other), {other, one}}) {
    int reachable = 0;
    FARHAND_CUDA_OR_RETURN(cudaDeviceCanAccessPeer, &reachable, device, peer);
    if (reachable == 0) return false;
  }
  TestBlock here(one);
  TestBlock there(other);
  FARHAND_RETURN_IF_ERROR(here.OpenTo(other));
  FARHAND_RETURN_IF_ERROR(there.OpenTo(one));
  FARHAND_ASSIGN_OR_RETURN(const bool forth, there.Receives(here));
  FARHAND_ASSIGN_OR_RETURN(const bool back, here.Receives(there));
  LOG_IF(WARNING, !forth || !back)
      << "direct copies between GPUs " << one << " and " << other
      << " lose data, so their copies will pass through the host; an IOMMU is "
         "the usual cause";
  return forth && back;
}

}  // namespace

void PeerAccess::Connect(int one, int other) {
  const std::pair<int, int> pair = std::minmax(one, other);
  const std::lock_guard lock(mu_);
  if (decided_.contains(pair)) return;
  const absl::StatusOr<bool> arrive = CopiesArrive(one, other);
  LogIfFailed(arrive.status());
  // There may be room for the test by the next copy.
  if (!absl::IsResourceExhausted(arrive.status())) decided_.insert(pair);
  if (!arrive.value_or(false)) return;
  LogIfFailed(pools_[one]->OpenTo(other));
  LogIfFailed(pools_[other]->OpenTo(one));
}

}  // namespace farhand::internal::cuda
