// farhand: the command line.

#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "base/errors.h"
#include "tools/bench/bench.h"
#include "tools/bench/floors.h"
#include "tools/program.h"
#include "tools/selftest/selftest.h"
#include "tools/status/status.h"
#include "worker_cache/address.h"

ABSL_FLAG(std::string, workers, "",
          "HOST:PORT,...; by default, FARHAND_WORKERS");
ABSL_FLAG(std::optional<std::string>, token_file, std::nullopt,
          "a file with the workers' token; by default, FARHAND_TOKEN has the "
          "token, or FARHAND_TOKEN_FILE names the file");
ABSL_FLAG(
    std::optional<std::string>, tls_ca, std::nullopt,
    "use TLS, trusting these PEM certificates; by default, FARHAND_TLS_CA");
ABSL_FLAG(std::optional<std::string>, tls_cert, std::nullopt,
          "a PEM certificate chain to present; by default, FARHAND_TLS_CERT");
ABSL_FLAG(std::optional<std::string>, tls_key, std::nullopt,
          "its PEM private key; by default, FARHAND_TLS_KEY");
ABSL_FLAG(absl::Duration, timeout, absl::Seconds(5),
          "how long to wait for a worker's first answer");
ABSL_FLAG(bool, json, false, "print JSON instead of a table");
ABSL_FLAG(bool, quick, false, "small sizes, to see that the command runs");

namespace farhand::internal {
namespace {

constexpr std::string_view kUsage = R"(works with Farhand workers.

  farhand status    shows each worker's memory and sessions, and what they wait for
  farhand selftest  checks every op and dtype, and much else, on each device
  farhand bench     measures ops and transfers beside what the machine can do

With no workers given, selftest and bench start their own.)";

std::vector<std::string> Workers() {
  const std::string flag = absl::GetFlag(FLAGS_workers);
  const char* const environment = std::getenv("FARHAND_WORKERS");
  return SplitAddressList(flag.empty() && environment != nullptr ? environment
                                                                 : flag);
}

ConnectOptions ConnectFlags() {
  return {.timeout = absl::GetFlag(FLAGS_timeout),
          .token_file = absl::GetFlag(FLAGS_token_file),
          .tls_ca = absl::GetFlag(FLAGS_tls_ca),
          .tls_cert = absl::GetFlag(FLAGS_tls_cert),
          .tls_key = absl::GetFlag(FLAGS_tls_key)};
}

absl::Status ShowStatus() {
  FARHAND_ASSIGN_OR_RETURN(const std::vector<WorkerStatus> workers,
                           InspectWorkers(Workers(), ConnectFlags()));
  FARHAND_ASSIGN_OR_RETURN(const std::string text, absl::GetFlag(FLAGS_json)
                                                       ? FormatAsJson(workers)
                                                       : FormatAsText(workers));
  std::cout << text << std::flush;
  for (const WorkerStatus& worker : workers)
    FARHAND_RETURN_IF_ERROR(WithContext(worker.address, worker.error));
  return absl::OkStatus();
}

absl::Status Bench() {
  FARHAND_ASSIGN_OR_RETURN(
      const std::vector<BenchRow> rows,
      RunBench({Workers(), ConnectFlags(), absl::GetFlag(FLAGS_quick)}));
  std::cout << (absl::GetFlag(FLAGS_json) ? FormatAsJson(rows)
                                          : FormatAsTable(rows));
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return Invalid("no command was given; see --help");
  const std::string& command = arguments[0];
  if (arguments.size() > 1)
    return Invalid("unexpected argument ", Quote(arguments[1]), "; see --help");
  if (command == "status") return ShowStatus();
  if (command == "bench") return Bench();
  if (command == "selftest")
    return RunSelfTest({Workers(), ConnectFlags(), absl::GetFlag(FLAGS_quick),
                        absl::GetFlag(FLAGS_json)});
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
