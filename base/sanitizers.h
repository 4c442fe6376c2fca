// Tells ThreadSanitizer about ordering that happens inside prebuilt libraries,
// where it cannot see. These do nothing in other builds.

#ifndef FARHAND_BASE_SANITIZERS_H_
#define FARHAND_BASE_SANITIZERS_H_

#ifdef FARHAND_TSAN
#include <sanitizer/tsan_interface.h>

extern "C" void __tsan_ignore_thread_begin();
extern "C" void __tsan_ignore_thread_end();
#endif

namespace farhand::internal {

// What this thread has done happens before a later AnnotateAcquire(token).
inline void AnnotateRelease([[maybe_unused]] void* token) {
#ifdef FARHAND_TSAN
  __tsan_release(token);
#endif
}

inline void AnnotateAcquire([[maybe_unused]] void* token) {
#ifdef FARHAND_TSAN
  __tsan_acquire(token);
#endif
}

// Only for a call into a library whose inline code is ordered by its prebuilt
// part. Never around Farhand's own code.
class [[maybe_unused]] ScopedIgnoreRaces {
#ifdef FARHAND_TSAN
 public:
  ScopedIgnoreRaces() { __tsan_ignore_thread_begin(); }
  ~ScopedIgnoreRaces() { __tsan_ignore_thread_end(); }
#endif
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_SANITIZERS_H_
