// Large tensors as a series of chunks, in Write and in Read.

#ifndef FARHAND_WORKER_CACHE_BULK_CHUNKS_H_
#define FARHAND_WORKER_CACHE_BULK_CHUNKS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "proto/worker.pb.h"
#include "tensor/buffer.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

inline constexpr int64_t kChunkBytes = 1 << 20;

// Host memory as a cord, which holds `owner` while any part of it is in use.
template <typename Owner>
absl::Cord BorrowBytes(const std::byte* data, int64_t size, Owner owner) {
  return absl::MakeCordFromExternal(
      std::string_view(reinterpret_cast<const char*>(data), size),
      [owner = std::move(owner)] {});
}

// Where a tensor's chunks go.
struct ChunkTarget {
  bool in_process = false;
  absl::AnyInvocable<void(v1::Chunk)> send;
  // Called once, when the source has sent all that it will.
  absl::AnyInvocable<void(absl::Status)> done;
};

// `done` is left for the caller.
template <typename Message>
ChunkTarget TargetFor(const SinkPtr<Message>& sink) {
  return {sink->in_process(), [sink](v1::Chunk chunk) {
            Message message;
            *message.mutable_chunk() = std::move(chunk);
            sink->Send(std::move(message));
          }};
}

// Sends a tensor's bytes from `offset` on, now or later.
using ChunkSource =
    absl::AnyInvocable<Canceller(uint64_t offset, ChunkTarget target) &&>;

// The chunks only borrow, so sending them all at once costs no memory. Within a
// process there is just one. If given, `sent` gets the end of each chunk that
// the transport has finished with.
ChunkSource ChunksOf(absl::Cord bytes,
                     std::shared_ptr<std::atomic<int64_t>> sent = nullptr);

// Puts chunks together. Thread-compatible.
class ChunkAssembler {
 public:
  using Allocate = absl::FunctionRef<absl::StatusOr<BufferPtr>()>;

  explicit ChunkAssembler(int64_t size) : size_(size) {}

  // Checks that `chunk` is the next, and counts it as received. The caller must
  // put it in buffer(), which `allocate` gives on first use.
  absl::Status Accept(const v1::Chunk& chunk, Allocate allocate);

  // The same, and copies it there.
  absl::Status Add(const v1::Chunk& chunk, Allocate allocate);

  // For a chunk from this process: takes it as the buffer, with no copy, if it
  // is the whole tensor. The buffer holds `charge` while it lives.
  bool TryAdopt(const v1::Chunk& chunk,
                absl::FunctionRef<std::shared_ptr<void>()> charge);

  int64_t received() const { return received_; }
  bool complete() const { return buffer_ != nullptr && received_ == size_; }

  const BufferPtr& buffer() const { return buffer_; }
  BufferPtr TakeBuffer() { return std::move(buffer_); }

 private:
  const int64_t size_;
  int64_t received_ = 0;
  BufferPtr buffer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_CHUNKS_H_
