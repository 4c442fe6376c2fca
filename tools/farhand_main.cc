// farhand: the command line.

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "base/errors.h"
#include "tools/bench/bench.h"
#include "tools/bench/floors.h"
#include "tools/program.h"
#include "tools/selftest/selftest.h"
#include "worker_cache/address.h"

ABSL_FLAG(std::string, workers, "",
          "HOST:PORT,...; by default, FARHAND_WORKERS");
ABSL_FLAG(bool, json, false, "print JSON instead of a table");
ABSL_FLAG(bool, quick, false, "small sizes, to see that the command runs");

namespace farhand::internal {
namespace {

constexpr std::string_view kUsage = R"(works with Farhand workers.

  farhand selftest  checks every op and dtype, and much else, on each device
  farhand bench     measures ops and transfers beside what the machine can do

With no workers given, each starts two of its own.)";

std::vector<std::string> Workers() {
  const std::string flag = absl::GetFlag(FLAGS_workers);
  const char* const environment = std::getenv("FARHAND_WORKERS");
  return SplitAddressList(flag.empty() && environment != nullptr ? environment
                                                                 : flag);
}

absl::Status Bench() {
  FARHAND_ASSIGN_OR_RETURN(const std::vector<BenchRow> rows,
                           RunBench({Workers(), absl::GetFlag(FLAGS_quick)}));
  std::cout << (absl::GetFlag(FLAGS_json) ? FormatAsJson(rows)
                                          : FormatAsTable(rows));
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return Invalid("no command was given; see --help");
  const std::string& command = arguments[0];
  if (arguments.size() > 1)
    return Invalid("unexpected argument ", Quote(arguments[1]), "; see --help");
  if (command == "bench") return Bench();
  if (command == "selftest")
    return RunSelfTest(
        {Workers(), absl::GetFlag(FLAGS_quick), absl::GetFlag(FLAGS_json)});
  if (command == kEchoServerCommand) return ServeEcho();
  if (command == kTcpServerCommand) return ServeTcp();
  return Invalid("unknown command ", Quote(command), "; see --help");
}

}  // namespace
}  // namespace farhand::internal

int main(int argc, char** argv) {
  using namespace farhand::internal;  // NOLINT(google-build-using-namespace)
  return ExitStatus("farhand", Run(StartProgram(argc, argv, kUsage)));
}
