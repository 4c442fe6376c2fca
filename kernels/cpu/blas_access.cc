#include "kernels/cpu/blas_access.h"

#include <cblas.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "absl/base/no_destructor.h"
#include "absl/time/clock.h"
#include "base/allocation.h"
#include "base/mutex.h"

// OpenBLAS exports these, but has no header for them.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void* blas_memory_alloc(int position);
extern "C" void blas_memory_free(void* buffer);
// NOLINTEND(readability-identifier-naming)

namespace farhand::internal::cpu {
namespace {

// OpenBLAS's state is the process's, and so this is too.
class BlasCallers {
 public:
  static BlasCallers& Get() {
    static absl::NoDestructor<BlasCallers> callers;
    return *callers;
  }

  BlasCallers() { openblas_set_num_threads(1); }

  void AllowThreads() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    most_threads_ = threads_at_start_;
  }

  bool TryEnter(int threads) ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    while (!HasRoomForAnother()) {
      if (callers_ == 0 || this_thread_state.polls_queue ||
          !caller_left_.Wait(mu_, absl::Now() + absl::Seconds(1)))
        return false;
    }
    if (!std::exchange(has_buffer_, true))
      blas_memory_free(blas_memory_alloc(0));
    threads = std::min(threads, most_threads_);
    if (callers_++ == 0 && threads > 1 &&
        SystemWouldGrant(threads * kBufferBytes)) {
      openblas_set_num_threads(threads);
      threaded_ = true;
    }
    return true;
  }

  void Leave() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    // Lowering the count frees the threads' buffers, so no call may be running.
    if (--callers_ == 0 && std::exchange(threaded_, false))
      openblas_set_num_threads(1);
    caller_left_.SignalAll();
  }

 private:
  bool HasRoomForAnother() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    const int unmapped = callers_ + (has_buffer_ ? 0 : 1);
    return unmapped == 0 || SystemWouldGrant(unmapped * kBufferBytes);
  }

  // OpenBLAS maps 128 MiB for each call that runs at once, and keeps them for
  // later calls. The rest is for what it takes from malloc.
  static constexpr int64_t kBufferBytes = 136 << 20;

  const int threads_at_start_ = openblas_get_num_threads();

  Mutex mu_;
  CondVar caller_left_;
  int most_threads_ ABSL_GUARDED_BY(mu_) = 1;
  int callers_ ABSL_GUARDED_BY(mu_) = 0;
  bool has_buffer_ ABSL_GUARDED_BY(mu_) = false;  // Enough for a lone caller.
  bool threaded_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace

void AllowBlasThreads() { BlasCallers::Get().AllowThreads(); }

BlasAccess::BlasAccess(int threads) {
  if (!BlasCallers::Get().TryEnter(threads)) throw std::bad_alloc();
}

BlasAccess::~BlasAccess() { BlasCallers::Get().Leave(); }

}  // namespace farhand::internal::cpu
