// Early returns for functions that return absl::Status or absl::StatusOr.

#ifndef FARHAND_BASE_STATUS_MACROS_H_
#define FARHAND_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Evaluates an absl::Status, and returns it unless it is OK.
#define FARHAND_RETURN_IF_ERROR(...)                                       \
  do {                                                                     \
    if (absl::Status farhand_status = (__VA_ARGS__); !farhand_status.ok()) \
        [[unlikely]] {                                                     \
      return farhand_status;                                               \
    }                                                                      \
  } while (false)

// Evaluates an absl::StatusOr, then returns its error or moves its value into
// `target`, which may be a declaration.
#define FARHAND_ASSIGN_OR_RETURN(target, ...)                               \
  FARHAND_INTERNAL_ASSIGN(FARHAND_INTERNAL_JOIN(farhand_result_, __LINE__), \
                          target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FARHAND_INTERNAL_ASSIGN(result, target, ...) \
  auto result = (__VA_ARGS__);                       \
  if (!result.ok()) [[unlikely]] {                   \
    return std::move(result).status();               \
  }                                                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define FARHAND_INTERNAL_JOIN(a, b) FARHAND_INTERNAL_PASTE(a, b)
#define FARHAND_INTERNAL_PASTE(a, b) a##b

#endif  // FARHAND_BASE_STATUS_MACROS_H_
