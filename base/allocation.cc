#include "base/allocation.h"

#include <sys/mman.h>

#include "base/errors.h"

namespace farhand::internal {

absl::Status SystemRefused(int64_t bytes) {
  return absl::ResourceExhaustedError("out of memory: the system refused " +
                                      FormatBytes(bytes));
}

absl::Status SystemRefused() {
  return absl::ResourceExhaustedError(
      "out of memory: the system refused an allocation");
}

bool SystemWouldGrant(int64_t bytes) {
  // With overcommit off, the kernel ignores MAP_NORESERVE, as it should here.
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return false;
  munmap(pages, bytes);
  return true;
}

}  // namespace farhand::internal
