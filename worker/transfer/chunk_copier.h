#ifndef FARHAND_WORKER_TRANSFER_CHUNK_COPIER_H_
#define FARHAND_WORKER_TRANSFER_CHUNK_COPIER_H_

#include <cstdint>

#include "proto/worker.pb.h"
#include "tensor/buffer.h"
#include "worker/context/session_context.h"

namespace farhand::internal {

// Copies the chunks of one arriving tensor into its buffer. Use it on the
// session's strand.
//
// Into host memory, a chunk is best copied at once, while it is in this core's
// cache. But the calling thread also brings the ops of all clients, and copying
// into pages that are new to the process takes many times as long. So after a
// slow copy, the next few are left to another thread.
class ChunkCopier {
 public:
  ChunkCopier(SessionContext& session, uint32_t device)
      : session_(session), device_(device) {}

  // Copies the chunk now if that is best, and returns whether it did.
  bool TryCopyNow(const v1::Chunk& chunk, const Buffer& buffer);

  // Calls `then` on the strand, which the copier must live to see.
  void StartCopy(const v1::Chunk& chunk, BufferPtr buffer, StatusCallback then);

 private:
  void NoteCopy(absl::Duration taken);

  SessionContext& session_;
  const uint32_t device_;
  int quick_copies_to_await_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_CHUNK_COPIER_H_
