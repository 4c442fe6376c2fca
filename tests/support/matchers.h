#ifndef FARHAND_TESTS_SUPPORT_MATCHERS_H_
#define FARHAND_TESTS_SUPPORT_MATCHERS_H_

#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "gmock/gmock.h"  // IWYU pragma: export
#include "gtest/gtest.h"  // IWYU pragma: export

namespace farhand::internal {

using Code = absl::StatusCode;

// A sanitizer makes programs slower and holds on to their freed memory.
#if defined(FARHAND_ASAN) || defined(FARHAND_TSAN)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// How long a test waits for something that must happen.
inline constexpr absl::Duration kPatience = absl::Seconds(60);
// How long it waits to see that something is still pending.
inline constexpr absl::Duration kMoment = absl::Milliseconds(30);

inline absl::Time Soon() { return absl::Now() + kPatience; }

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `status` has the code, and a message with all the parts.
testing::AssertionResult IsError(const absl::Status& status, Code code,
                                 const std::vector<std::string>& parts);

// For state that changes with no event to wait on. False after kPatience.
bool Eventually(absl::FunctionRef<bool()> condition);

// Runs body(0) to body(count - 1) at once, and joins.
void InThreads(int count, absl::FunctionRef<void(int)> body);

}  // namespace farhand::internal

#define EXPECT_OK(...) \
  EXPECT_EQ(::farhand::internal::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) \
  ASSERT_EQ(::farhand::internal::StatusOf(__VA_ARGS__), absl::OkStatus())

#define EXPECT_ERROR(result, code, ...)     \
  EXPECT_TRUE(::farhand::internal::IsError( \
      ::farhand::internal::StatusOf(result), code, {__VA_ARGS__}))

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, ...)                        \
  auto FARHAND_INTERNAL_JOIN(result_, __LINE__) = (__VA_ARGS__); \
  ASSERT_OK(FARHAND_INTERNAL_JOIN(result_, __LINE__));           \
  target = *std::move(FARHAND_INTERNAL_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // FARHAND_TESTS_SUPPORT_MATCHERS_H_
