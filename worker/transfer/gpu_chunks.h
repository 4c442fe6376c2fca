#ifndef FARHAND_WORKER_TRANSFER_GPU_CHUNKS_H_
#define FARHAND_WORKER_TRANSFER_GPU_CHUNKS_H_

#include <memory>

#include "base/thread_pool.h"
#include "device/copier.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {

// Brings `bytes` to the host a few chunks ahead of the network, so that the two
// overlap and a slow reader costs only those few.
ChunkSource ChunksFromGpu(BufferSlice bytes, Copier& copier,
                          std::shared_ptr<Stream> stream,
                          std::shared_ptr<ThreadPool> callbacks);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_GPU_CHUNKS_H_
