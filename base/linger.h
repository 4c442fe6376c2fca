#ifndef FARHAND_BASE_LINGER_H_
#define FARHAND_BASE_LINGER_H_

#include <chrono>

#include "absl/functional/function_ref.h"

namespace farhand::internal {

inline constexpr auto kLingerTime = std::chrono::microseconds(200);

// Waking a core that has gone to sleep can take longer than a small op's whole
// round trip. So a thread that expects news soon looks for it for a moment
// before it sleeps, and gives way meanwhile to any that has work. Returns
// whether `ready` came true. Call with no lock held.
bool Linger(absl::FunctionRef<bool()> ready);

}  // namespace farhand::internal

#endif  // FARHAND_BASE_LINGER_H_
