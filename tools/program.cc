#include "tools/program.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/flags/parse.h"
#include "absl/flags/usage_config.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "base/version.h"
#include "worker_cache/tune_process.h"

namespace farhand::internal {

namespace {

// Abseil has several spellings, such as -help and --helpfull.
bool IsHelpFlag(std::string_view argument) {
  return argument == "-h" || argument.starts_with("-help") ||
         argument.starts_with("--help");
}

}  // namespace

std::vector<std::string> StartProgram(int argc, char** argv, HelpText help) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (std::any_of(arguments.begin(), std::ranges::find(arguments, "--"),
                  IsHelpFlag)) {
    std::cout << help(arguments);
    std::exit(0);
  }
  TuneProcess();
  // A file that outgrows its limit is then an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  absl::FlagsUsageConfig config;
  config.version_string = [] {
    return absl::StrCat("Farhand ", kRelease, "\n");
  };
  absl::SetFlagsUsageConfig(config);
  const std::vector<char*> rest = absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kWarning);
  return {rest.begin() + 1, rest.end()};
}

int ExitStatus(std::string_view program, const absl::Status& status) {
  if (status.ok()) return 0;
  std::cerr << program << ": " << status.message() << '\n';
  return 1;
}

std::string SiblingProgram(std::string_view name) {
  std::error_code ignored;  // Running the result will say what is wrong.
  return std::filesystem::read_symlink("/proc/self/exe", ignored)
      .replace_filename(name);
}

bool AbslParseFlag(std::string_view text, ByteSize* size, std::string* error) {
  const std::string lower =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const size_t number_end =
      std::min(lower.find_first_not_of("0123456789."), lower.size());
  std::string_view unit =
      absl::StripAsciiWhitespace(std::string_view(lower).substr(number_end));
  double scale = 1;
  if (const size_t power = unit.empty()
                               ? std::string_view::npos
                               : std::string_view("kmgt").find(unit[0]);
      power != std::string_view::npos) {
    unit.remove_prefix(1);
    scale = std::pow(unit == "b" ? 1000 : 1024, power + 1);
    if (unit.starts_with('i')) unit.remove_prefix(1);
  }
  double number = 0;
  if (!absl::SimpleAtod(lower.substr(0, number_end), &number) ||
      !(unit.empty() || unit == "b") || number * scale > 0x1p60) {
    *error = "expected a size such as 4GiB, 500MB or 1024";
    return false;
  }
  size->bytes = static_cast<int64_t>(number * scale);
  return true;
}

std::string AbslUnparseFlag(ByteSize size) {
  constexpr int64_t kMiB = 1 << 20;
  return size.bytes > 0 && size.bytes % kMiB == 0
             ? absl::StrCat(size.bytes / kMiB, "MiB")
             : absl::StrCat(size.bytes);
}

}  // namespace farhand::internal
