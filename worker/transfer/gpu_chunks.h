#ifndef FARHAND_WORKER_TRANSFER_GPU_CHUNKS_H_
#define FARHAND_WORKER_TRANSFER_GPU_CHUNKS_H_

#include <memory>

#include "base/thread_pool.h"
#include "device/copier.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {

// Returns a source of chunks for `bytes`, which are on a GPU. The source copies
// to the host only a few chunks ahead of the network. So copying and sending
// overlap, and a slow reader ties up only those few chunks of host memory.
ChunkSource ChunksFromGpu(BufferSlice bytes, Copier& copier,
                          std::shared_ptr<Stream> stream,
                          std::shared_ptr<ThreadPool> callbacks);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_GPU_CHUNKS_H_
