#include "tensor/device_name.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/errors.h"

namespace farhand::internal {
namespace {

template <typename T>
absl::Status SetOnce(std::optional<T>& part, T value, std::string_view what) {
  if (part.has_value()) return Invalid("it gives the ", what, " twice");
  part = std::move(value);
  return absl::OkStatus();
}

absl::StatusOr<int> ParseIndex(std::string_view text) {
  int index = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) ||
      !absl::SimpleAtoi(text, &index)) {
    return Invalid(Quote(text), " is not an index");
  }
  return index;
}

// `part` is in lower case.
absl::Status ParsePart(std::string_view part, DeviceName& name) {
  if (absl::ConsumePrefix(&part, "job:")) {
    if (!IsValidJobName(part))
      return Invalid(Quote(part), " is not a job name");
    return SetOnce(name.job, std::string(part), "job");
  }
  if (absl::ConsumePrefix(&part, "replica:")) {
    return part == "0" ? absl::OkStatus() : Invalid("the only replica is 0");
  }
  if (absl::ConsumePrefix(&part, "task:")) {
    FARHAND_ASSIGN_OR_RETURN(const int task, ParseIndex(part));
    return SetOnce(name.task, task, "task");
  }
  std::string_view device = absl::StripPrefix(part, "device:");
  for (const std::string_view type : {"cpu", "gpu"}) {
    if (device == type)
      return SetOnce(name.type, absl::AsciiStrToUpper(type), "device");
    if (absl::ConsumePrefix(&device, absl::StrCat(type, ":"))) {
      FARHAND_ASSIGN_OR_RETURN(name.ordinal, ParseIndex(device));
      return SetOnce(name.type, absl::AsciiStrToUpper(type), "device");
    }
  }
  return Invalid("unknown part ", Quote(part));
}

absl::StatusOr<DeviceName> ParseParts(std::string_view text) {
  constexpr size_t kMaxLength = 256;
  if (text.size() > kMaxLength)
    return Invalid("it is over ", kMaxLength, " characters long");
  const std::string lower =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  DeviceName name;
  for (const std::string_view part :
       absl::StrSplit(lower, '/', absl::SkipEmpty())) {
    FARHAND_RETURN_IF_ERROR(ParsePart(part, name));
  }
  if (name == DeviceName()) return Invalid("it names nothing");
  return name;
}

}  // namespace

bool IsValidJobName(std::string_view name) {
  return !name.empty() && name.size() <= 63 && absl::ascii_isalpha(name[0]) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-';
         });
}

absl::StatusOr<DeviceName> DeviceName::Parse(std::string_view text) {
  absl::StatusOr<DeviceName> name = ParseParts(text);
  if (name.ok()) return name;
  return Invalid("bad device name ", Quote(text), ": ", name.status().message(),
                 "; expected a name like /job:worker/task:0/device:CPU:0");
}

bool DeviceName::Matches(const DeviceName& full) const {
  return (!job || job == full.job) && (!task || task == full.task) &&
         (!type || type == full.type) && (!ordinal || ordinal == full.ordinal);
}

std::string DeviceName::ToString() const {
  std::string text;
  if (job) absl::StrAppend(&text, "/job:", *job);
  if (task) absl::StrAppend(&text, "/task:", *task);
  if (type) absl::StrAppend(&text, "/device:", *type);
  if (ordinal) absl::StrAppend(&text, ":", *ordinal);
  return text;
}

}  // namespace farhand::internal
