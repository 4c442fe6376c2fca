#include "worker_cache/bulk/chunks.h"

#include <cstring>
#include <numeric>

#include "base/errors.h"

namespace farhand::internal {
namespace {

class CordBuffer final : public Buffer {
 public:
  // `flat` is the memory of `cord`, which nothing will write to.
  CordBuffer(absl::Cord cord, std::string_view flat,
             std::shared_ptr<void> charge)
      : Buffer(reinterpret_cast<std::byte*>(const_cast<char*>(flat.data())),
               std::ssize(flat)),
        cord_(std::move(cord)),
        charge_(std::move(charge)) {}

  bool borrowed() const override { return true; }

 private:
  const absl::Cord cord_;
  const std::shared_ptr<void> charge_;
};

}  // namespace

ChunkSource ChunksOf(absl::Cord bytes,
                     std::shared_ptr<std::atomic<int64_t>> sent) {
  return [bytes = std::move(bytes), sent = std::move(sent)](
             uint64_t offset, ChunkTarget target) mutable -> Canceller {
    const uint64_t step = target.in_process ? bytes.size() : kChunkBytes;
    for (; offset < bytes.size(); offset += step) {
      v1::Chunk chunk;
      chunk.set_offset(offset);
      absl::Cord part = bytes.Subcord(offset, step);
      // A short cord holds its bytes inline, where they would move with it.
      if (const auto flat = part.TryFlat();
          sent != nullptr && flat && flat->size() == kChunkBytes) {
        part = absl::MakeCordFromExternal(
            *flat, [part, sent, end = offset + kChunkBytes] {
              *sent = static_cast<int64_t>(end);
            });
      }
      chunk.set_data(part);
      target.send(std::move(chunk));
    }
    bytes.Clear();
    target.done(absl::OkStatus());
    return [] {};
  };
}

absl::Status ChunkAssembler::Accept(const v1::Chunk& chunk, Allocate allocate) {
  if (std::cmp_not_equal(chunk.offset(), received_)) {
    return Invalid("a chunk has offset ", chunk.offset(), " where ", received_,
                   " comes next");
  }
  if (std::cmp_greater(chunk.data().size(), size_ - received_)) {
    return Invalid("a chunk of ", chunk.data().size(), " bytes at offset ",
                   received_, " runs past the tensor's ", size_, " bytes");
  }
  if (buffer_ == nullptr) {
    FARHAND_ASSIGN_OR_RETURN(buffer_, allocate());
  }
  received_ += std::ssize(chunk.data());
  return absl::OkStatus();
}

absl::Status ChunkAssembler::Add(const v1::Chunk& chunk, Allocate allocate) {
  FARHAND_RETURN_IF_ERROR(Accept(chunk, allocate));
  std::byte* to = buffer_->data() + chunk.offset();
  for (const std::string_view piece : chunk.data().Chunks()) {
    std::memcpy(to, piece.data(), piece.size());
    to += piece.size();
  }
  return absl::OkStatus();
}

bool ChunkAssembler::TryAdopt(
    const v1::Chunk& chunk, absl::FunctionRef<std::shared_ptr<void>()> charge) {
  // A short cord holds its bytes inline, where they would move with it.
  constexpr int64_t kSmallest = 64;
  const auto flat = chunk.data().TryFlat();
  if (buffer_ != nullptr || chunk.offset() != 0 || !flat ||
      std::ssize(*flat) != size_ || size_ < kSmallest)
    return false;
  // Relayed bytes can have any alignment. The dtype is unknown here, but an
  // element's width divides the size, which bounds the alignment that it needs.
  const uint64_t alignment = std::gcd<uint64_t>(size_, alignof(double));
  if (reinterpret_cast<uintptr_t>(flat->data()) % alignment != 0) return false;
  buffer_ = std::make_shared<CordBuffer>(chunk.data(), *flat, charge());
  received_ = size_;
  return true;
}

}  // namespace farhand::internal
