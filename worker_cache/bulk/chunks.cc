#include "worker_cache/bulk/chunks.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "absl/strings/str_join.h"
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

ChunkSource ChunksOf(absl::Cord bytes) {
  return [bytes = std::move(bytes)](ByteRange range,
                                    ChunkTarget target) -> Canceller {
    const uint64_t end = std::min<uint64_t>(range.end, bytes.size());
    const uint64_t step = target.in_process ? end : kChunkBytes;
    for (uint64_t offset = range.begin; offset < end; offset += step) {
      v1::Chunk chunk;
      chunk.set_offset(offset);
      chunk.set_data(bytes.Subcord(offset, std::min(step, end - offset)));
      target.send(std::move(chunk));
    }
    target.done(absl::OkStatus());
    return [] {};
  };
}

void ChunkAssembler::UseStripes(uint32_t count) {
  if (count == missing_.size()) return;
  missing_ = CutIntoStripes(size_, count);
  received_ = 0;
}

absl::Status ChunkAssembler::Accept(const v1::Chunk& chunk, Allocate allocate) {
  // From the back, since a finished stripe ends where the next one began.
  const auto stripe = std::ranges::find(missing_.rbegin(), missing_.rend(),
                                        chunk.offset(), &ByteRange::begin);
  if (stripe == missing_.rend()) {
    const auto begin = [](std::string* text, const ByteRange& range) {
      absl::StrAppend(text, range.begin);
    };
    return Invalid("a chunk has offset ", chunk.offset(), " where ",
                   absl::StrJoin(missing_, " or ", begin), " comes next");
  }
  if (chunk.data().size() > stripe->end - stripe->begin) {
    return Invalid("a chunk of ", chunk.data().size(), " bytes at offset ",
                   chunk.offset(), " runs past ",
                   std::cmp_less(stripe->end, size_) ? "its stripe of " : "",
                   "the tensor's ", size_, " bytes");
  }
  if (buffer_ == nullptr) {
    FARHAND_ASSIGN_OR_RETURN(buffer_, allocate());
  }
  stripe->begin += chunk.data().size();
  received_ += std::ssize(chunk.data());
  return absl::OkStatus();
}

absl::Status ChunkAssembler::Add(const v1::Chunk& chunk, Allocate allocate) {
  FARHAND_RETURN_IF_ERROR(Accept(chunk, allocate));
  Copy(chunk, *buffer_);
  return absl::OkStatus();
}

void ChunkAssembler::Copy(const v1::Chunk& chunk, const Buffer& buffer) {
  std::byte* to = buffer.data() + chunk.offset();
  for (const std::string_view piece : chunk.data().Chunks()) {
    std::memcpy(to, piece.data(), piece.size());
    to += piece.size();
  }
}

bool ChunkAssembler::HasBegun(uint32_t stripe) const {
  return missing_[stripe].begin >
         CutIntoStripes(size_, missing_.size())[stripe].begin;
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
  for (ByteRange& stripe : missing_) stripe.begin = stripe.end;
  received_ = size_;
  return true;
}

}  // namespace farhand::internal
