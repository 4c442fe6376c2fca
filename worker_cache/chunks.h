// Large tensors as a series of chunks, in Write and in Read.

#ifndef FARHAND_WORKER_CACHE_CHUNKS_H_
#define FARHAND_WORKER_CACHE_CHUNKS_H_

#include <algorithm>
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
#include "worker_cache/sink.h"

namespace farhand::internal {

inline constexpr int64_t kChunkBytes = 1 << 20;

// Host memory as a cord, which holds `owner` while any part of it is in use.
template <typename Owner>
absl::Cord BorrowBytes(const std::byte* data, int64_t size, Owner owner) {
  return absl::MakeCordFromExternal(
      std::string_view(reinterpret_cast<const char*>(data), size),
      [owner = std::move(owner)] {});
}

// Sends `bytes` from `offset` on. The chunks only borrow, so queueing them all
// at once costs no memory. Within a process there is just one.
template <typename Message>
void SendChunks(const absl::Cord& bytes, uint64_t offset, Sink<Message>& sink) {
  const uint64_t step = sink.in_process() ? bytes.size() : kChunkBytes;
  for (; offset < bytes.size(); offset += step) {
    Message message;
    message.mutable_chunk()->set_offset(offset);
    message.mutable_chunk()->set_data(bytes.Subcord(offset, step));
    sink.Send(std::move(message));
  }
}

// Puts chunks together in host memory. Thread-compatible.
class ChunkAssembler {
 public:
  using Allocate = absl::FunctionRef<absl::StatusOr<BufferPtr>()>;

  explicit ChunkAssembler(int64_t size) : size_(size) {}

  // Checks that `chunk` is the next, and copies it into the buffer that
  // `allocate` gives on first use.
  absl::Status Add(const v1::Chunk& chunk, Allocate allocate);

  // For a chunk from this process: takes it as the buffer, with no copy, if it
  // is the whole tensor. The buffer holds `charge` while it lives.
  bool TryAdopt(const v1::Chunk& chunk,
                absl::FunctionRef<std::shared_ptr<void>()> charge);

  int64_t received() const { return received_; }
  bool complete() const { return buffer_ != nullptr && received_ == size_; }

  BufferPtr TakeBuffer() { return std::move(buffer_); }

 private:
  const int64_t size_;
  int64_t received_ = 0;
  BufferPtr buffer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CHUNKS_H_
