#include "device/memory_pool.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace farhand::internal {
namespace {

bool TryAdd(std::atomic<int64_t>& count, int64_t amount, int64_t most) {
  int64_t before = count;
  do {
    if (amount > most - before) return false;
  } while (!count.compare_exchange_weak(before, before + amount));
  return true;
}

}  // namespace

class Reservation::PoolBuffer final : public Buffer {
 public:
  PoolBuffer(std::byte* data, Reservation claim)
      : Buffer(data, claim.bytes_), claim_(std::move(claim)) {}
  ~PoolBuffer() override { claim_.pool_->allocator().Free(data(), size()); }

 private:
  const Reservation claim_;
};

void Loan::Repay(int64_t bytes) {
  int64_t before = outstanding_;
  while (!outstanding_.compare_exchange_weak(
      before, std::max<int64_t>(before - bytes, 0))) {
  }
  pool_->early_ -= std::min(before, bytes);
}

Reservation::Reservation(std::shared_ptr<MemoryPool> pool, int64_t bytes,
                         std::shared_ptr<Loan> loan)
    : pool_(std::move(pool)), bytes_(bytes), loan_(std::move(loan)) {}

Reservation::Reservation(Reservation&& other) noexcept
    : pool_(std::move(other.pool_)),
      bytes_(std::exchange(other.bytes_, 0)),
      loan_(std::move(other.loan_)),
      set_aside_(other.set_aside_) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  Reservation taken(std::move(other));
  std::swap(pool_, taken.pool_);
  std::swap(bytes_, taken.bytes_);
  std::swap(loan_, taken.loan_);
  std::swap(set_aside_, taken.set_aside_);
  return *this;
}

Reservation::~Reservation() {
  if (bytes_ == 0) return;
  if (set_aside_) pool_->allocator().PutBack(bytes_);
  pool_->in_use_ -= bytes_;
  if (loan_ != nullptr) loan_->Repay(bytes_);
}

std::optional<Reservation> Reservation::Backed() && {
  set_aside_ = bytes_ == 0 || pool_->allocator().SetAside(bytes_);
  if (!set_aside_) return std::nullopt;
  return std::move(*this);
}

absl::StatusOr<BufferPtr> Reservation::Allocate(int64_t bytes) {
  if (!set_aside_ || bytes > bytes_) {
    return absl::InternalError(absl::StrCat(bytes, " bytes were not reserved"));
  }
  FARHAND_ASSIGN_OR_RETURN(std::byte* const data,
                           pool_->allocator().AllocateSetAside(bytes));
  bytes_ -= bytes;
  return std::make_shared<PoolBuffer>(data, Reservation(pool_, bytes, loan_));
}

bool Reservation::TryResize(int64_t bytes) {
  if (bytes <= bytes_) {
    pool_->in_use_ -= bytes_ - bytes;
  } else if (!pool_->TryCount(bytes - bytes_)) {
    return false;
  }
  bytes_ = bytes;
  return true;
}

MemoryPool::MemoryPool(std::unique_ptr<Allocator> allocator, int64_t limit)
    : allocator_(std::move(allocator)), limit_(limit) {}

bool MemoryPool::TryCount(int64_t bytes) {
  for (int64_t in_use = in_use_; bytes > 0;) {
    if (bytes - std::min<int64_t>(early_, overdraft()) <= limit_ - in_use) {
      if (in_use_.compare_exchange_weak(in_use, in_use + bytes)) break;
    } else if (const int64_t seen = std::exchange(in_use, in_use_);
               seen == in_use) {  // So the two counts belong together.
      return false;
    }
  }
  return true;
}

int64_t MemoryPool::Capacity() const {
  return std::min(limit_, in_use_ + allocator_->Room());
}

std::optional<Reservation> MemoryPool::TryReserve(int64_t bytes) {
  if (!TryCount(bytes)) return std::nullopt;
  return Reservation(shared_from_this(), bytes).Backed();
}

std::optional<Reservation> MemoryPool::TryReserveEarly(int64_t bytes,
                                                       int64_t most_early) {
  if (bytes > limit_ - in_use_ || !TryAdd(early_, bytes, most_early))
    return std::nullopt;
  if (!TryAdd(in_use_, bytes, limit_)) {
    early_ -= bytes;
    return std::nullopt;
  }
  return Reservation(shared_from_this(), bytes,
                     std::make_shared<Loan>(shared_from_this(), bytes))
      .Backed();
}

absl::Status MemoryPool::OutOfMemory(int64_t bytes) const {
  if (bytes > allocator_->Room() && bytes <= limit_ - in_use_) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "out of memory: needs ", FormatBytes(bytes),
        ", but the device has less than that free, with ",
        FormatBytes(bytes_in_use()),
        " in use here; release tensors or stop other processes on the device"));
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("out of memory: needs ", FormatBytes(bytes), ", ",
                   FormatBytes(bytes_in_use()), " of ", FormatBytes(limit_),
                   " in use; release tensors or raise --memory_limit"));
}

absl::StatusOr<BufferPtr> MemoryPool::Allocate(int64_t bytes) {
  std::optional<Reservation> claim = TryReserve(bytes);
  if (!claim.has_value()) return OutOfMemory(bytes);
  return claim->Allocate(bytes);
}

}  // namespace farhand::internal
