// Write and Read calls carry a large tensor as a series of chunks. This file
// cuts a tensor into chunks, and puts chunks together again.

#ifndef FARHAND_WORKER_CACHE_BULK_CHUNKS_H_
#define FARHAND_WORKER_CACHE_BULK_CHUNKS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "proto/worker.pb.h"
#include "tensor/buffer.h"
#include "worker_cache/bulk/stripes.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Wraps host memory in a cord, without a copy. The cord keeps `owner` alive
// while any part of the cord is in use.
template <typename Owner>
absl::Cord BorrowBytes(const std::byte* data, int64_t size, Owner owner) {
  return absl::MakeCordFromExternal(
      std::string_view(reinterpret_cast<const char*>(data), size),
      [owner = std::move(owner)] {});
}

// Where a tensor's chunks go.
struct ChunkTarget {
  // See Sink::in_process().
  bool in_process = false;
  absl::AnyInvocable<void(v1::Chunk)> send;
  // Called once, when the source has sent all that it will.
  absl::AnyInvocable<void(absl::Status)> done;
};

// Returns a target that sends each chunk to `sink` in a message of its own. The
// caller must set `done`.
template <typename Message>
ChunkTarget TargetFor(const SinkPtr<Message>& sink) {
  return {sink->in_process(), [sink](v1::Chunk chunk) {
            Message message;
            *message.mutable_chunk() = std::move(chunk);
            sink->Send(std::move(message));
          }};
}

// A function that sends a range of a tensor's bytes to `target`, now or later.
// Thread-safe.
using ChunkSource =
    absl::AnyInvocable<Canceller(ByteRange range, ChunkTarget target) const>;

// Returns a source that sends all the chunks of a range at once, which costs no
// memory because they only borrow. A target in this process gets a single
// chunk.
ChunkSource ChunksOf(absl::Cord bytes);

// Puts the chunks of one tensor of `size` bytes together in a buffer.
// Thread-compatible.
class ChunkAssembler {
 public:
  using Allocate = absl::FunctionRef<absl::StatusOr<BufferPtr>()>;

  explicit ChunkAssembler(int64_t size)
      : size_(size), missing_(CutIntoStripes(size, 1)) {}

  // Expects the tensor in `count` stripes. If that is a change, forgets what
  // has come.
  void UseStripes(uint32_t count);

  // Checks that `chunk` is the next one of a stripe, and counts it as received.
  // The caller must copy it into buffer(). The first call gets that buffer from
  // `allocate`.
  absl::Status Accept(const v1::Chunk& chunk, Allocate allocate);

  // Like Accept(), but also copies the chunk into buffer(), which must be in
  // host memory.
  absl::Status Add(const v1::Chunk& chunk, Allocate allocate);

  // Copies an accepted chunk into a buffer in host memory.
  static void Copy(const v1::Chunk& chunk, const Buffer& buffer);

  // For a chunk from this process. If the chunk is the whole tensor, tries to
  // use its memory as the buffer, with no copy, and returns whether it did. The
  // buffer then keeps the result of `charge` alive, so that the caller can
  // count the memory against a limit.
  bool TryAdopt(const v1::Chunk& chunk,
                absl::FunctionRef<std::shared_ptr<void>()> charge);

  // What is still to come of each stripe.
  std::vector<ByteRange> missing() const { return missing_; }
  bool HasBegun(uint32_t stripe) const;
  int64_t received() const { return received_; }
  bool complete() const { return buffer_ != nullptr && received_ == size_; }

  const BufferPtr& buffer() const { return buffer_; }
  BufferPtr TakeBuffer() { return std::move(buffer_); }

 private:
  const int64_t size_;
  std::vector<ByteRange> missing_;
  int64_t received_ = 0;
  BufferPtr buffer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_CHUNKS_H_
