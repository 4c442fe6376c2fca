#include "worker/transfer/chunk_copier.h"

#include <algorithm>
#include <utility>

#include "base/stopwatch.h"
#include "worker/transfer/payload.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {
namespace {

absl::Duration TimeCopy(const v1::Chunk& chunk, const Buffer& buffer) {
  const Stopwatch stopwatch;
  ChunkAssembler::Copy(chunk, buffer);
  return stopwatch.elapsed();
}

}  // namespace

bool ChunkCopier::TryCopyNow(const v1::Chunk& chunk, const Buffer& buffer) {
  if (device_ != kCpuDevice || quick_copies_to_await_ > 0) return false;
  NoteCopy(TimeCopy(chunk, buffer));
  return true;
}

void ChunkCopier::StartCopy(const v1::Chunk& chunk, BufferPtr buffer,
                            StatusCallback then) {
  if (device_ != kCpuDevice) {
    return CopyFromHost(
        session_, chunk.data(), device_,
        {std::move(buffer), static_cast<int64_t>(chunk.offset()),
         std::ssize(chunk.data())},
        std::move(then));
  }
  session_.worker.callbacks->Schedule(
      [this, chunk = chunk, buffer = std::move(buffer), enter = session_.enter,
       then = std::move(then)]() mutable {
        // Let go first, so that the memory is free as soon as the tensor is.
        const absl::Duration taken =
            TimeCopy(std::exchange(chunk, {}), *std::exchange(buffer, nullptr));
        enter([this, taken, then = std::move(then)]() mutable {
          NoteCopy(taken);
          std::move(then)(absl::OkStatus());
        });
      });
}

void ChunkCopier::NoteCopy(absl::Duration taken) {
  constexpr absl::Duration kSlow = absl::Microseconds(250);
  constexpr int kQuickCopiesAfterSlow = 8;
  quick_copies_to_await_ = taken > kSlow
                               ? kQuickCopiesAfterSlow
                               : std::max(quick_copies_to_await_ - 1, 0);
}

}  // namespace farhand::internal
