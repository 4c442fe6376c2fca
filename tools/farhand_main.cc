// farhand: the command line.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "base/errors.h"
#include "client/binding/binding.h"
#include "tools/bench/bench.h"
#include "tools/bench/floors.h"
#include "tools/certs/certs.h"
#include "tools/farhand_help.h"
#include "tools/names/commands.h"
#include "tools/names/listing.h"
#include "tools/program.h"
#include "tools/selftest/selftest.h"
#include "tools/status/status.h"
#include "tools/status/watch.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/discovery.h"

ABSL_FLAG(std::string, workers, "",
          "The workers. Default: those of FARHAND_WORKERS, else of TF_CONFIG, "
          "else one on each node of the Slurm allocation. For ssh://HOST, the "
          "command starts a worker there, which ends with it.");
ABSL_FLAG(std::string, device, "",
          "A device, such as /task:1/gpu:0. put uploads to it, and otherwise "
          "to the first device. ls, get and rm see only its tensors.");
ABSL_FLAG(std::optional<std::string>, token_file, std::nullopt,
          "A file with the workers' token. Default: the token in "
          "FARHAND_TOKEN, or the file that FARHAND_TOKEN_FILE names.");
ABSL_FLAG(std::optional<std::string>, tls_ca, std::nullopt,
          "Use TLS, and trust workers by the certificates in this PEM file. "
          "Default: FARHAND_TLS_CA.");
ABSL_FLAG(std::optional<std::string>, tls_cert, std::nullopt,
          "A PEM certificate chain, for workers that ask for one. Default: "
          "FARHAND_TLS_CERT.");
ABSL_FLAG(std::optional<std::string>, tls_key, std::nullopt,
          "The PEM private key of --tls_cert. Default: FARHAND_TLS_KEY.");
ABSL_FLAG(absl::Duration, timeout, absl::Seconds(5),
          "How long to wait for a worker's first answer.");
ABSL_FLAG(bool, json, false, "Print JSON instead of a table.");
ABSL_FLAG(bool, watch, false,
          "Refresh until Ctrl-C, and add ops and bytes per second.");
ABSL_FLAG(absl::Duration, interval, absl::Seconds(1),
          "How often --watch refreshes.");
ABSL_FLAG(bool, quick, false,
          "Use small sizes, just to see that the command works.");

namespace farhand::internal {
namespace {

std::vector<std::string> Workers() {
  const std::string flag = absl::GetFlag(FLAGS_workers);
  const char* const environment = std::getenv("FARHAND_WORKERS");
  return SplitAddressList(flag.empty() && environment != nullptr ? environment
                                                                 : flag);
}

absl::StatusOr<ClusterSpec> Cluster() {
  if (!SplitAddressList(absl::GetFlag(FLAGS_workers)).empty())
    return ClusterSpec::FromAddresses(Workers());
  FARHAND_ASSIGN_OR_RETURN(Discovered found, DiscoverCluster());
  return std::move(found.cluster);
}

ConnectOptions ConnectFlags() {
  return {.timeout = absl::GetFlag(FLAGS_timeout),
          .token_file = absl::GetFlag(FLAGS_token_file),
          .tls_ca = absl::GetFlag(FLAGS_tls_ca),
          .tls_cert = absl::GetFlag(FLAGS_tls_cert),
          .tls_key = absl::GetFlag(FLAGS_tls_key)};
}

absl::Status ShowStatus() {
  FARHAND_ASSIGN_OR_RETURN(const ClusterSpec cluster, Cluster());
  FARHAND_ASSIGN_OR_RETURN(const Inspector inspect,
                           NewInspector(cluster, ConnectFlags()));
  if (absl::GetFlag(FLAGS_watch)) {
    return WatchWorkers(inspect, absl::GetFlag(FLAGS_interval),
                        absl::GetFlag(FLAGS_json));
  }
  const std::vector<WorkerStatus> workers = inspect();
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

absl::Status WorkWithNames(const std::vector<std::string>& arguments) {
  FARHAND_ASSIGN_OR_RETURN(const ClusterSpec cluster, Cluster());
  if (arguments[0] == "put" &&
      std::ranges::any_of(cluster.tasks(), [](const auto& task) {
        return task.ssh.has_value();
      })) {
    std::cerr
        << "farhand: a worker at an ssh:// address ends with this command, "
           "and its names with it\n";
  }
  FARHAND_ASSIGN_OR_RETURN(const Session session,
                           binding::Connect(cluster, ConnectFlags()));
  std::optional<Device> device;
  if (const std::string name = absl::GetFlag(FLAGS_device); !name.empty()) {
    FARHAND_ASSIGN_OR_RETURN(device, session.FindDevice(name));
  }
  const NameCommands names(session, device);
  if (arguments[0] == "put") return names.Put(arguments[1], arguments[2]);
  if (arguments[0] == "get") return names.Get(arguments[1], arguments[2]);
  if (arguments[0] == "rm") return names.Remove(arguments[1]);
  FARHAND_ASSIGN_OR_RETURN(const auto tensors, names.List());
  std::cout << (absl::GetFlag(FLAGS_json) ? FormatAsJson(tensors)
                                          : FormatAsText(tensors));
  return absl::OkStatus();
}

absl::Status Certs(absl::Span<const std::string> arguments) {
  if (arguments.size() < 3)
    return Invalid("certs takes FOLDER HOST...; see --help");
  FARHAND_ASSIGN_OR_RETURN(const std::string commands,
                           MakeCerts(arguments[1], arguments.subspan(2)));
  std::cout << commands;
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return Invalid("no command was given; see --help");
  const std::string& command = arguments[0];
  if (command == "certs") return Certs(arguments);
  const size_t operands = command == "put" || command == "get" ? 2
                          : command == "rm"                    ? 1
                                                               : 0;
  if (arguments.size() > operands + 1)
    return Invalid("unexpected argument ", Quote(arguments[operands + 1]),
                   "; see --help");
  if (arguments.size() <= operands)
    return Invalid(command, " takes NAME", operands > 1 ? " FILE" : "",
                   "; see --help");
  if (operands > 0 || command == "ls") return WorkWithNames(arguments);
  if (command == "status") return ShowStatus();
  if (command == "bench") return Bench();
  if (command == "selftest")
    return RunSelfTest({Workers(), ConnectFlags(), absl::GetFlag(FLAGS_quick),
                        absl::GetFlag(FLAGS_json)});
  if (command == kEchoServerCommand) return ServeEcho();
  if (command == kTcpServerCommand)
    return ServeTcp(absl::GetFlag(FLAGS_tls_cert).value_or(""),
                    absl::GetFlag(FLAGS_tls_key).value_or(""));
  return Invalid("unknown command ", Quote(command), "; see --help");
}

}  // namespace
}  // namespace farhand::internal

int main(int argc, char** argv) {
  using namespace farhand::internal;  // NOLINT(google-build-using-namespace)
  return ExitStatus("farhand", Run(StartProgram(argc, argv, FarhandHelp)));
}
