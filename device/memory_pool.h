#ifndef FARHAND_DEVICE_MEMORY_POOL_H_
#define FARHAND_DEVICE_MEMORY_POOL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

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
};

class MemoryPool;

// A claim on part of a pool's limit, given back on destruction. Claiming apart
// from allocating lets work be admitted in order and yet take real memory only
// when it runs.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  int64_t bytes() const { return bytes_; }

  // Moves `bytes` of the claim, which must cover them, into a new buffer.
  absl::StatusOr<BufferPtr> Allocate(int64_t bytes);

 private:
  friend class MemoryPool;
  class PoolBuffer;

  Reservation(std::shared_ptr<MemoryPool> pool, int64_t bytes);

  std::shared_ptr<MemoryPool> pool_;
  int64_t bytes_ = 0;
};

// An allocator with a limit and a counter. Thread-safe. Own it through a
// shared_ptr; its buffers keep it alive.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  MemoryPool(std::unique_ptr<Allocator> allocator, int64_t limit);

  // Nothing if `bytes` would pass the limit.
  std::optional<Reservation> TryReserve(int64_t bytes);

  // The error for `bytes` that did not fit.
  absl::Status OutOfMemory(int64_t bytes) const;

  // Reserves and allocates in one step.
  absl::StatusOr<BufferPtr> Allocate(int64_t bytes);

  int64_t limit() const { return limit_; }
  int64_t bytes_in_use() const { return in_use_.load(); }

  // For memory that has a limit of its own.
  Allocator& allocator() const { return *allocator_; }

 private:
  friend class Reservation;

  const std::unique_ptr<Allocator> allocator_;
  const int64_t limit_;
  std::atomic<int64_t> in_use_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_MEMORY_POOL_H_
