#include "worker_cache/bulk/stripes.h"

#include <algorithm>
#include <utility>

#include "proto/protocol.h"

namespace farhand::internal {

uint32_t StripeCount(int64_t size, uint32_t version) {
  // Below this length, a stripe would not pay for its call.
  constexpr int64_t kShortest = 4 << 20;
  if (version < kVersionWithStripes) return 1;
  return std::clamp<int64_t>(size / kShortest, 1, kBulkConnections);
}

std::vector<ByteRange> CutIntoStripes(int64_t size, uint32_t count) {
  const auto total = static_cast<uint64_t>(size);
  const uint64_t round = count * kChunkBytes;
  const uint64_t length = (total + round - 1) / round * kChunkBytes;
  std::vector<ByteRange> stripes(count);
  for (uint64_t i = 0; i < count; ++i)
    stripes[i] = {std::min(i * length, total),
                  std::min((i + 1) * length, total)};
  return stripes;
}

StripeCalls::~StripeCalls() { std::move(done_)(std::move(status_), progress_); }

Canceller StripeCalls::canceller() const {
  return [stop = stop_] { stop->Finish(); };
}

void StripeCalls::NoteEnd(const absl::Status& status, uint64_t reached) {
  {
    MutexLock lock(mu_);
    status_.Update(status);
    progress_ += reached;
  }
  if (!status.ok()) stop_->Finish();
}

}  // namespace farhand::internal
