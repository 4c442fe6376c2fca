#include "client/profiler/caller_lines.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/process/child_process.h"
#include "client/trace/caller_scope.h"

namespace farhand::internal {
namespace {

// Indices into a TextTable, by the offset in one binary that each stands for.
using CallsInBinary = std::map<uintptr_t, uint32_t>;

// Returns what addr2line prints for each call: a function and a place, and then
// the same for each function that it was inlined into. Empty on failure.
std::vector<std::vector<std::string>> AskAddr2line(const std::string& binary,
                                                   const CallsInBinary& calls) {
  std::vector<std::string> argv = {"addr2line",  "--addresses", "--functions",
                                   "--demangle", "--inlines",   "--exe",
                                   binary};
  for (const auto& [offset, text] : calls)
    argv.push_back(absl::StrCat(absl::Hex(offset)));
  const auto child = ChildProcess::Start(argv, "profile");
  if (!child.ok()) return {};
  const std::string output =
      (*child)->ReadToEnd(absl::Now() + absl::Seconds(30)).value_or("");
  std::vector<std::vector<std::string>> answers;
  for (const std::string_view line :
       absl::StrSplit(output, '\n', absl::SkipEmpty())) {
    if (line.starts_with("0x")) {
      answers.emplace_back();
    } else if (!answers.empty()) {
      answers.back().emplace_back(line);
    }
  }
  return answers;
}

// Empty if the answer knows nothing.
std::string DescribeCall(const std::vector<std::string>& answer) {
  for (size_t i = 1; i < answer.size(); i += 2) {
    const std::string place = answer[i].substr(0, answer[i].find(" (discr"));
    // The operators of client/ops.h are inlined into the user's code.
    if (place.ends_with(":?") || place.ends_with(":0") ||
        place.find("client/ops.h:") != std::string::npos)
      continue;
    // Bazel names its sources like this.
    return std::string(absl::StripPrefix(place, "/proc/self/cwd/"));
  }
  return answer.empty() || answer[0] == "??" ? "" : answer[0];
}

}  // namespace

std::string CallerAddress() {
  const auto address =
      reinterpret_cast<uintptr_t>(CallerScope::ReturnAddress());
  // The byte before a return address belongs to the call.
  return address == 0 ? "" : absl::StrCat("0x", absl::Hex(address - 1));
}

void LookUpCallers(TraceProcess& client) {
  std::map<std::string, CallsInBinary> binaries;
  for (uint32_t text = 0; text < client.texts.size(); ++text) {
    uintptr_t address = 0;
    Dl_info symbol;
    link_map* binary = nullptr;
    if (client.texts[text].starts_with("0x") &&
        absl::SimpleHexAtoi(client.texts[text], &address) &&
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        dladdr1(reinterpret_cast<void*>(address), &symbol,
                reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP) != 0)
      binaries[binary->l_name][address - binary->l_addr] = text;
  }

  std::map<uint32_t, uint32_t> replacements;
  for (const auto& [path, calls] : binaries) {
    // The program itself has an empty path.
    const auto answers = AskAddr2line(
        path.empty() ? absl::StrCat("/proc/", getpid(), "/exe") : path, calls);
    for (size_t i = 0; const auto& [offset, text] : calls) {
      std::string call = i < answers.size() ? DescribeCall(answers[i++]) : "";
      if (call.empty()) {
        call =
            absl::StrCat(path.empty() ? program_invocation_name : path.c_str(),
                         "+0x", absl::Hex(offset));
      }
      replacements[text] = client.texts.Intern(call);
    }
  }
  for (TraceEvent& event : client.events) {
    if (const auto found = replacements.find(event.detail);
        found != replacements.end())
      event.detail = found->second;
  }
}

}  // namespace farhand::internal
