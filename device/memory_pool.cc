#include "device/memory_pool.h"

#include <utility>

#include "base/errors.h"

namespace farhand::internal {

class Reservation::PoolBuffer final : public Buffer {
 public:
  PoolBuffer(std::byte* data, Reservation claim)
      : Buffer(data, claim.bytes_), claim_(std::move(claim)) {}
  ~PoolBuffer() override { claim_.pool_->allocator().Free(data(), size()); }

 private:
  const Reservation claim_;
};

Reservation::Reservation(std::shared_ptr<MemoryPool> pool, int64_t bytes)
    : pool_(std::move(pool)), bytes_(bytes) {}

Reservation::Reservation(Reservation&& other) noexcept
    : pool_(std::move(other.pool_)), bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  Reservation taken(std::move(other));
  std::swap(pool_, taken.pool_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Reservation::~Reservation() {
  if (bytes_ > 0) pool_->in_use_ -= bytes_;
}

absl::StatusOr<BufferPtr> Reservation::Allocate(int64_t bytes) {
  if (pool_ == nullptr || bytes > bytes_) {
    return absl::InternalError(absl::StrCat(bytes, " bytes were not reserved"));
  }
  FARHAND_ASSIGN_OR_RETURN(std::byte* const data,
                           pool_->allocator().Allocate(bytes));
  bytes_ -= bytes;
  return std::make_shared<PoolBuffer>(data, Reservation(pool_, bytes));
}

MemoryPool::MemoryPool(std::unique_ptr<Allocator> allocator, int64_t limit)
    : allocator_(std::move(allocator)), limit_(limit) {}

std::optional<Reservation> MemoryPool::TryReserve(int64_t bytes) {
  int64_t in_use = in_use_.load();
  do {
    if (bytes > limit_ - in_use) return std::nullopt;
  } while (!in_use_.compare_exchange_weak(in_use, in_use + bytes));
  return Reservation(shared_from_this(), bytes);
}

absl::Status MemoryPool::OutOfMemory(int64_t bytes) const {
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
