#include "tools/help.h"

#include <algorithm>
#include <vector>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace farhand::internal {
namespace {

std::string IndentAndWrap(std::string_view text) {
  constexpr std::string_view kIndent = "     ";  // Each word adds a space.
  constexpr size_t kColumns = 80;
  std::string lines;
  std::string line(kIndent);
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (line.size() + 1 + word.size() > kColumns) {
      absl::StrAppend(&lines, line, "\n");
      line = kIndent;
    }
    absl::StrAppend(&line, " ", word);
  }
  return absl::StrCat(lines, line, "\n");
}

}  // namespace

std::string DescribeFlags(std::string_view heading,
                          absl::Span<const std::string_view> flags) {
  std::string text = absl::StrCat("\n", heading, ":\n");
  for (const std::string_view shown : flags) {
    const absl::CommandLineFlag& flag =
        *absl::FindCommandLineFlag(shown.substr(0, shown.find('=')));
    std::string description = flag.Help();
    // Where the default means "none" or "automatic", the description says so.
    if (const std::string value = flag.DefaultValue();
        !value.empty() && value != "0" && value != "false")
      absl::StrAppend(&description, " Default: ", value, ".");
    absl::StrAppend(&text, "  --", shown, "\n", IndentAndWrap(description));
  }
  return text;
}

std::string DescribeUsersFlags() {
  std::vector<std::string_view> names;
  for (const auto& [name, flag] : absl::GetAllFlags()) {
    const std::string file = flag->Filename();
    if (file.ends_with("_main.cc") && !file.ends_with("tools/worker_main.cc"))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names.empty() ? "" : DescribeFlags("Flags of this worker", names);
}

}  // namespace farhand::internal
