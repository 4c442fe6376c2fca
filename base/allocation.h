// What to do when the system refuses memory, as it does under `ulimit -v` or
// with overcommit switched off.

#ifndef FARHAND_BASE_ALLOCATION_H_
#define FARHAND_BASE_ALLOCATION_H_

#include <cstdint>
#include <new>
#include <system_error>

#include "absl/status/status.h"

namespace farhand::internal {

// The error for `bytes` that the system refused, or for an unknown amount.
absl::Status SystemRefused(int64_t bytes);
absl::Status SystemRefused();

// Whether the system would now give the process `bytes` more. It takes none.
bool SystemWouldGrant(int64_t bytes);

// Returns call(), which gives a Status or a StatusOr, or an out-of-memory error
// if the system refuses it memory or a thread.
template <typename Call>
auto CatchRefusal(const Call& call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return SystemRefused();
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    return absl::ResourceExhaustedError(
        "out of memory: the system refused a thread");
  }
}

}  // namespace farhand::internal

#endif  // FARHAND_BASE_ALLOCATION_H_
