#include "worker/transfer/gpu_chunks.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/strand.h"

namespace farhand::internal {
namespace {

// Sends one range for ChunksFromGpu(). Everything but Start() and Post() runs
// on the pump's own strand.
class ChunkPump : public std::enable_shared_from_this<ChunkPump> {
 public:
  ChunkPump(BufferSlice bytes, Copier& copier, std::shared_ptr<Stream> stream,
            std::shared_ptr<ThreadPool> callbacks)
      : strand_(std::make_shared<Strand>(std::move(callbacks))),
        copier_(copier),
        stream_(std::move(stream)),
        bytes_(std::move(bytes)) {}

  Canceller Start(ByteRange range, ChunkTarget target) {
    end_ = static_cast<int64_t>(std::min<uint64_t>(range.end, bytes_.size));
    next_ = static_cast<int64_t>(std::min<uint64_t>(range.begin, end_));
    target_ = std::move(target);
    Post([] {});
    return [weak = weak_from_this()] {
      if (const auto pump = weak.lock())
        pump->Post([&status = pump->status_] {
          status.Update(absl::CancelledError("cancelled"));
        });
    };
  }

 private:
  struct Piece {
    int64_t offset;
    int64_t size;
    std::shared_ptr<std::byte[]> data;
    bool copied = false;
  };

  // Runs `change` on the strand, and then sends and copies what it can.
  void Post(Closure change) {
    strand_->Post(
        [self = shared_from_this(), change = std::move(change)]() mutable {
          std::move(change)();
          self->Advance();
        });
  }

  void Advance() {
    for (; !pieces_.empty() && pieces_.front().copied; pieces_.pop_front()) {
      if (status_.ok()) Send(pieces_.front());
    }
    for (; status_.ok() && next_ < end_ && room_ > 0; --room_) StartCopy();
    if (pieces_.empty() && (next_ == end_ || !status_.ok()) &&
        bytes_.buffer != nullptr) {
      bytes_.buffer = nullptr;
      std::exchange(target_, {}).done(status_);
    }
  }

  void StartCopy() {
    const int64_t size = std::min(kChunkBytes, end_ - next_);
    Piece& piece = pieces_.emplace_back(
        Piece{next_, size, std::make_shared_for_overwrite<std::byte[]>(size)});
    next_ += size;
    copier_.ToHost(stream_, {bytes_.buffer, bytes_.offset + piece.offset, size},
                   piece.data.get(),
                   [self = shared_from_this(), &piece](absl::Status status) {
                     self->Post([&total = self->status_, &piece,
                                 status = std::move(status)] {
                       piece.copied = true;
                       total.Update(status);
                     });
                   });
  }

  void Send(const Piece& piece) {
    v1::Chunk chunk;
    chunk.set_offset(piece.offset);
    chunk.set_data(absl::MakeCordFromExternal(
        std::string_view(reinterpret_cast<const char*>(piece.data.get()),
                         piece.size),
        [self = shared_from_this(), data = piece.data] {
          self->Post([&room = self->room_] { ++room; });
        }));
    target_.send(std::move(chunk));
  }

  const std::shared_ptr<Strand> strand_;
  Copier& copier_;
  const std::shared_ptr<Stream> stream_;
  BufferSlice bytes_;
  ChunkTarget target_;
  int64_t next_ = 0;
  int64_t end_ = 0;
  // How many more chunks may be copied before the network lets go of one.
  int room_ = 8;
  std::deque<Piece> pieces_;
  absl::Status status_;
};

}  // namespace

ChunkSource ChunksFromGpu(BufferSlice bytes, Copier& copier,
                          std::shared_ptr<Stream> stream,
                          std::shared_ptr<ThreadPool> callbacks) {
  return
      [bytes = std::move(bytes), &copier, stream = std::move(stream),
       callbacks = std::move(callbacks)](ByteRange range, ChunkTarget target) {
        return std::make_shared<ChunkPump>(bytes, copier, stream, callbacks)
            ->Start(range, std::move(target));
      };
}

}  // namespace farhand::internal
