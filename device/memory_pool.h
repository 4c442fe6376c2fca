#ifndef FARHAND_DEVICE_MEMORY_POOL_H_
#define FARHAND_DEVICE_MEMORY_POOL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "tensor/buffer.h"

namespace farhand::internal {

// A source of one device's memory. Thread-safe.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // Aligned for any dtype, and not null even for 0 bytes.
  virtual absl::StatusOr<std::byte*> Allocate(int64_t bytes) = 0;

  // Nothing may be using the memory any more, on the host or on a stream.
  virtual void Free(std::byte* data, int64_t bytes) = 0;

  // The rest is for a device whose memory other processes can use up, so that a
  // limit alone promises nothing.

  // Makes sure of `bytes` for AllocateSetAside(), or returns false. Whatever
  // is not allocated must go to PutBack().
  virtual bool SetAside(int64_t /*bytes*/) { return true; }
  virtual void PutBack(int64_t /*bytes*/) {}
  virtual absl::StatusOr<std::byte*> AllocateSetAside(int64_t bytes) {
    return Allocate(bytes);
  }

  // About how much more could be set aside now.
  virtual int64_t Room() { return std::numeric_limits<int64_t>::max() / 2; }

  // Another process is about to allocate on the device. Where the two could not
  // otherwise share it, gives back freed memory that is kept for reuse.
  virtual void YieldToOtherProcesses() {}
};

class MemoryPool;

// Memory that was reserved early, which is to say while earlier work of its
// session was unfinished. It shrinks as that memory is freed. Thread-safe.
class Loan {
 public:
  Loan(std::shared_ptr<MemoryPool> pool, int64_t bytes)
      : pool_(std::move(pool)), outstanding_(bytes) {}

  int64_t outstanding() const { return outstanding_; }

  // Says that the earlier work has finished, so the memory is no longer early.
  void Settle() { Repay(outstanding_); }

 private:
  friend class Reservation;

  void Repay(int64_t bytes);

  const std::shared_ptr<MemoryPool> pool_;
  std::atomic<int64_t> outstanding_;
};

// A claim on part of a pool's limit, given back on destruction. Claiming apart
// from allocating lets work be admitted and yet take real memory only when it
// runs.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  int64_t bytes() const { return bytes_; }
  // Null unless it was made early.
  const std::shared_ptr<Loan>& loan() const { return loan_; }

  // Moves `bytes` of the claim, which must cover them, into a new buffer.
  absl::StatusOr<BufferPtr> Allocate(int64_t bytes);

  // Returns false, and changes nothing, if the growth does not fit. Requires a
  // claim from MemoryPool::ClaimForAnotherProcess().
  bool TryResize(int64_t bytes);

 private:
  friend class MemoryPool;
  class PoolBuffer;

  Reservation(std::shared_ptr<MemoryPool> pool, int64_t bytes,
              std::shared_ptr<Loan> loan = nullptr);

  // Returns the claim once the allocator has set its bytes aside, or nothing.
  std::optional<Reservation> Backed() &&;

  std::shared_ptr<MemoryPool> pool_;
  int64_t bytes_ = 0;
  std::shared_ptr<Loan> loan_;
  bool set_aside_ = false;
};

// An allocator with a limit and a counter. Thread-safe. Own it through a
// shared_ptr; its buffers keep it alive.
//
// Memory that was reserved early must not cost other work the room that it
// would have had if every session ran step by step. So such work may overdraw
// the limit, by no more than is early, and by at most overdraft().
//
// A reservation must also fit what other processes have left of the device.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  MemoryPool(std::unique_ptr<Allocator> allocator, int64_t limit);

  // For work whose turn has come. Nothing if it does not fit now.
  std::optional<Reservation> TryReserve(int64_t bytes);

  // Nothing if `bytes` would pass the limit, or would bring all that is early
  // above `most_early`.
  std::optional<Reservation> TryReserveEarly(int64_t bytes, int64_t most_early);

  // An empty claim, to be resized, for memory that another process allocates.
  Reservation ClaimForAnotherProcess() { return {shared_from_this(), 0}; }

  // Whether TryReserve() would succeed if all that is early were freed.
  bool FitsWithoutEarly(int64_t bytes) const {
    return bytes <= Capacity() - (in_use_ - early_);
  }

  // How much may be early without crowding out work whose turn has come: half
  // of the overdraft, or less if other processes hold much of the device.
  int64_t EarlyAllowance() const { return Capacity() / 16; }

  // The error for `bytes` that did not fit.
  absl::Status OutOfMemory(int64_t bytes) const;

  // Reserves and allocates in one step.
  absl::StatusOr<BufferPtr> Allocate(int64_t bytes);

  int64_t limit() const { return limit_; }
  int64_t overdraft() const { return limit_ / 8; }
  // Early memory included.
  int64_t bytes_in_use() const { return in_use_; }
  int64_t bytes_early() const { return early_; }

  // For memory that has a limit of its own.
  Allocator& allocator() const { return *allocator_; }

 private:
  friend class Loan;
  friend class Reservation;

  // Adds `bytes` to those in use, if the limit lets work in turn have them.
  bool TryCount(int64_t bytes);
  // The limit, or what the device leaves of it.
  int64_t Capacity() const;

  const std::unique_ptr<Allocator> allocator_;
  const int64_t limit_;
  std::atomic<int64_t> in_use_ = 0;
  // It rises before `in_use_` and falls after it, so that a race can only make
  // work fit.
  std::atomic<int64_t> early_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_MEMORY_POOL_H_
