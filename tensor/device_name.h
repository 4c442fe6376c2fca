#ifndef FARHAND_TENSOR_DEVICE_NAME_H_
#define FARHAND_TENSOR_DEVICE_NAME_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

// A name such as /job:worker/task:1/device:GPU:0, of which any part may be left
// out.
struct DeviceName {
  // Also takes /replica:0 and /gpu:0, in any letter case.
  static absl::StatusOr<DeviceName> Parse(std::string_view text);

  // Whether `full` has every part that this name has.
  bool Matches(const DeviceName& full) const;

  std::string ToString() const;

  friend bool operator==(const DeviceName&, const DeviceName&) = default;

  std::optional<std::string> job;  // Lower case.
  std::optional<int> task;
  std::optional<std::string> type;  // Upper case.
  std::optional<int> ordinal;
};

// A letter, then letters, digits, '_' and '-'; at most 63 in all.
bool IsValidJobName(std::string_view name);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_DEVICE_NAME_H_
