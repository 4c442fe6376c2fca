// Gives the extension's gRPC a pool of read buffers, in the way of
// grpc_environment.cc. It would take each from malloc, which by default hands
// them back to the system as they are freed; faulting them in again halves the
// speed of a fetch. And malloc's settings are the host program's.

#include "python/native/grpc_buffers.h"

#include <grpc/event_engine/memory_request.h>
#include <grpc/slice.h>

#include <vector>

#include "absl/base/no_destructor.h"
#include "base/mutex.h"

namespace farhand::internal {
namespace {

class ReadBuffers {
 public:
  // What gRPC asks for while data is pouring in.
  static constexpr size_t kBytes = 64 << 10;

  static ReadBuffers& Get() {
    static absl::NoDestructor<ReadBuffers> buffers;
    return *buffers;
  }

  void* Take() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    ++taken_;
    if (idle_.empty()) return operator new(kBytes);
    void* const buffer = idle_.back();
    idle_.pop_back();
    return buffer;
  }

  void Give(void* buffer) ABSL_LOCKS_EXCLUDED(mu_) {
    constexpr size_t kMostIdle = (64 << 20) / kBytes;
    MutexLock lock(mu_);
    idle_.size() < kMostIdle ? idle_.push_back(buffer)
                             : operator delete(buffer);
  }

  int64_t taken() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    return taken_;
  }

 private:
  Mutex mu_;
  std::vector<void*> idle_ ABSL_GUARDED_BY(mu_);
  int64_t taken_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace

int64_t PooledReadCount() { return ReadBuffers::Get().taken(); }

}  // namespace farhand::internal

namespace grpc_core {

// The real one also counts towards a quota, which Farhand does not set.
class GrpcMemoryAllocatorImpl {
  grpc_slice MakeSlice(grpc_event_engine::experimental::MemoryRequest request);
};

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
grpc_slice GrpcMemoryAllocatorImpl::MakeSlice(
    grpc_event_engine::experimental::MemoryRequest request) {
  using farhand::internal::ReadBuffers;
  if (request.max() != ReadBuffers::kBytes)
    return grpc_slice_malloc_large(request.max());
  return grpc_slice_new(ReadBuffers::Get().Take(), ReadBuffers::kBytes,
                        [](void* buffer) { ReadBuffers::Get().Give(buffer); });
}

}  // namespace grpc_core
