#include "worker_cache/bulk/stripes.h"

#include <algorithm>
#include <utility>

namespace farhand::internal {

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

Route Route::For(int64_t size, std::shared_ptr<LinkGauge> gauge) {
  const uint32_t count = gauge != nullptr ? gauge->ChooseStripes(size) : 1;
  return {std::move(gauge), CutIntoStripes(size, count)};
}

StripeCalls::~StripeCalls() {
  if (status_.ok() && route_.gauge != nullptr && route_.first_attempt) {
    route_.gauge->NoteTransfer(static_cast<int64_t>(route_.stripes.back().end),
                               route_.stripes.size(), age());
  }
  std::move(done_)(std::move(status_), progress_);
}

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
