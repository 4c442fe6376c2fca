#ifndef FARHAND_TOOLS_SELFTEST_CHECKS_H_
#define FARHAND_TOOLS_SELFTEST_CHECKS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/farhand.h"
#include "ops/op_def.h"
#include "tools/selftest/operands.h"

namespace farhand::internal {

// No wait in a check may take longer, so a hang is a failure.
inline constexpr absl::Duration kCheckTimeout = absl::Seconds(60);

struct Subject {
  Session session;
  Device device;
  Device reference;  // A CPU, of another worker.
  Device partner;    // Like `device`, on another worker if it has one like it.
  bool quick;
  ConnectOptions connect;  // For further sessions.
};

struct Check {
  std::string_view name;
  // On success, a note for the table.
  absl::StatusOr<std::string> (*run)(const Subject& subject);
};

// Every op and dtype against the reference.
absl::StatusOr<std::string> CheckOps(const Subject& subject);
// The same, on the forms that `effort` chooses instead of `subject.quick`.
absl::StatusOr<std::string> CheckAllOps(const Subject& subject, Effort effort);
absl::StatusOr<std::string> CheckSomeOps(const Subject& subject,
                                         absl::Span<const OpDef* const> ops,
                                         Effort effort);

// For a GPU whose memory limit is more than twice the memory that it has.
absl::StatusOr<std::string> CheckRefusalByDriver(const Subject& subject);

// Threads, ordering, errors and transfers.
std::vector<Check> BehaviourChecks();

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SELFTEST_CHECKS_H_
