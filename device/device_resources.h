#ifndef FARHAND_DEVICE_DEVICE_RESOURCES_H_
#define FARHAND_DEVICE_DEVICE_RESOURCES_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "device/device_backend.h"
#include "device/memory_pool.h"
#include "device/stream.h"

namespace farhand::internal {

// Streams for work that should not queue behind each other. Thread-safe.
class StreamPool {
 public:
  explicit StreamPool(std::vector<std::shared_ptr<Stream>> streams)
      : streams_(std::move(streams)) {}

  // Deals the streams round-robin.
  const std::shared_ptr<Stream>& Next() {
    return streams_[next_++ % streams_.size()];
  }

 private:
  const std::vector<std::shared_ptr<Stream>> streams_;
  std::atomic<size_t> next_ = 0;
};

// What one thread uses of one device. The memory pool and the streams are
// shared with other threads; the workspace and the library handles are not, so
// this object stays on its thread.
class DeviceResources {
 public:
  DeviceResources(std::shared_ptr<MemoryPool> memory,
                  std::shared_ptr<Stream> stream,
                  std::shared_ptr<StreamPool> stream_pool,
                  int64_t workspace_limit,
                  std::unique_ptr<LibraryHandles> libraries);
  DeviceResources(const DeviceResources&) = delete;
  DeviceResources& operator=(const DeviceResources&) = delete;
  ~DeviceResources();

  MemoryPool& memory() const { return *memory_; }
  const std::shared_ptr<Stream>& stream() const { return stream_; }
  // Null if the device has no stream pools.
  StreamPool* stream_pool() const { return stream_pool_.get(); }

  // A stream for a new line of work: the pool's next, else this thread's own.
  const std::shared_ptr<Stream>& NextStream() const {
    return stream_pool_ != nullptr ? stream_pool_->Next() : stream_;
  }

  LibraryHandles* libraries() const { return libraries_.get(); }

  // Scratch space, valid until the next call. It counts against
  // workspace_limit(), not against the memory pool's limit.
  absl::StatusOr<std::byte*> Workspace(int64_t bytes);
  int64_t workspace_limit() const { return workspace_limit_; }

 private:
  void FreeWorkspace();

  const std::shared_ptr<MemoryPool> memory_;
  const std::shared_ptr<Stream> stream_;
  const std::shared_ptr<StreamPool> stream_pool_;
  const int64_t workspace_limit_;
  std::unique_ptr<LibraryHandles> libraries_;

  std::byte* workspace_ = nullptr;
  int64_t workspace_bytes_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_DEVICE_RESOURCES_H_
