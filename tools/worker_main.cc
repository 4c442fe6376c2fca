#include "tools/worker_main.h"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>

#include "absl/flags/flag.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/thread_pool.h"
#include "tools/program.h"
#include "worker/server/server.h"
#include "worker_cache/cluster/address.h"

using farhand::internal::ByteSize;
using farhand::internal::DeviceOptions;
using farhand::internal::WorkerOptions;

ABSL_FLAG(std::string, listen, farhand::internal::ServerOptions().listen,
          "HOST:PORT to serve on; port 0 picks one");
ABSL_FLAG(std::string, advertise, "",
          "HOST:PORT at which other workers reach this one; by default, as the "
          "client does");
ABSL_FLAG(std::string, token_file, "",
          "a file with the token that clients and peers must present");
ABSL_FLAG(std::string, tls_cert, "",
          "serve and dial with TLS, presenting this PEM certificate chain");
ABSL_FLAG(std::string, tls_key, "", "the PEM private key of --tls_cert");
ABSL_FLAG(
    std::string, tls_ca, "",
    "require client certificates, signed by one of these PEM certificates");
ABSL_FLAG(bool, insecure, false,
          "serve off loopback without TLS plus a token or client certificates");
ABSL_FLAG(absl::Duration, lease, WorkerOptions().lease,
          "how long a silent client keeps its tensors, and how long clients "
          "wait for this worker if it is silent");
ABSL_FLAG(std::string, data_dir, "",
          "the folder within which clients may load and save files; by "
          "default, none");
ABSL_FLAG(std::string, metrics_listen, "",
          "HOST:PORT on which to serve Prometheus metrics");
ABSL_FLAG(int64_t, max_sessions, WorkerOptions().max_sessions,
          "the most sessions at once");
ABSL_FLAG(int64_t, max_handles, WorkerOptions().max_handles,
          "the most handles in each session, and the most names");
ABSL_FLAG(std::optional<ByteSize>, memory_limit, std::nullopt,
          "the most that tensors may hold on each device, such as 4GiB; by "
          "default 80% of its memory");
ABSL_FLAG(ByteSize, initial_memory, {DeviceOptions().initial_memory},
          "memory that each device's pool takes at first use, and keeps");
ABSL_FLAG(ByteSize, workspace_limit, {DeviceOptions().workspace_limit},
          "the most scratch space for each thread on each device");
ABSL_FLAG(int, streams_per_device, DeviceOptions().streams_per_device,
          "streams that are dealt to threads");
ABSL_FLAG(int, stream_pools, DeviceOptions().stream_pools,
          "stream pools on each device; with 0, sessions share their threads' "
          "streams");
ABSL_FLAG(int, streams_per_pool, DeviceOptions().streams_per_pool,
          "streams in each pool, which are dealt to sessions");
ABSL_FLAG(
    int, threads, 0,
    "threads for CPU ops, and as many for callbacks; 0 follows the cores");
ABSL_FLAG(int, completion_queues, 0, "network threads; 0 follows the cores");

namespace farhand::internal {
namespace {

// A handler, not sigwait(), since libraries start threads before main() can
// block the signals in them.
sem_t stop_requested;

void MaskStopSignals(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT}) sigaddset(&signals, signal);
  pthread_sigmask(how, &signals, nullptr);
}

// Threads that start from now on never get these signals. TSan would hold one
// back for as long as its thread sleeps in prebuilt code.
void CatchStopSignals() {
  sem_init(&stop_requested, /*pshared=*/0, 0);
  for (const int signal : {SIGTERM, SIGINT})
    std::signal(signal, [](int) { sem_post(&stop_requested); });
  MaskStopSignals(SIG_BLOCK);
}

void WaitForStop() {
  // For Python's local(): the pipe closes however its owner ends.
  if (std::getenv("FARHAND_INTERNAL_STOP_WITH_STDIN") != nullptr) {
    StartThread("farhand-stdin", [] {
      char ignored = 0;
      TEMP_FAILURE_RETRY(read(STDIN_FILENO, &ignored, 1));
      sem_post(&stop_requested);
    }).detach();
  }
  MaskStopSignals(SIG_UNBLOCK);
  TEMP_FAILURE_RETRY(sem_wait(&stop_requested));
}

absl::StatusOr<ServerOptions> OptionsFromFlags() {
  ServerOptions options = {
      .listen = absl::GetFlag(FLAGS_listen),
      .metrics_listen = absl::GetFlag(FLAGS_metrics_listen),
      .insecure = absl::GetFlag(FLAGS_insecure),
      .completion_queues = absl::GetFlag(FLAGS_completion_queues),
      .worker = {.data_dir = absl::GetFlag(FLAGS_data_dir),
                 .threads = absl::GetFlag(FLAGS_threads),
                 .devices = {.streams_per_device =
                                 absl::GetFlag(FLAGS_streams_per_device),
                             .stream_pools = absl::GetFlag(FLAGS_stream_pools),
                             .streams_per_pool =
                                 absl::GetFlag(FLAGS_streams_per_pool),
                             .initial_memory =
                                 absl::GetFlag(FLAGS_initial_memory).bytes,
                             .workspace_limit =
                                 absl::GetFlag(FLAGS_workspace_limit).bytes},
                 .owns_process = true,
                 .lease = absl::GetFlag(FLAGS_lease),
                 .max_sessions = absl::GetFlag(FLAGS_max_sessions),
                 .max_handles = absl::GetFlag(FLAGS_max_handles)},
  };
  if (options.worker.lease < absl::Milliseconds(100) ||
      options.worker.lease > absl::Hours(24))
    return Invalid("--lease must be from 100ms to 24h");
  if (options.worker.max_sessions < 1 || options.worker.max_handles < 1)
    return Invalid("--max_sessions and --max_handles must be at least 1");
  FARHAND_ASSIGN_OR_RETURN(
      options.worker.credentials,
      Credentials::Load(
          {absl::GetFlag(FLAGS_token_file), absl::GetFlag(FLAGS_tls_ca),
           absl::GetFlag(FLAGS_tls_cert), absl::GetFlag(FLAGS_tls_key)}));
  constexpr int kMaxThreads = 1024;
  for (const int count : {options.completion_queues, options.worker.threads}) {
    if (count < 0 || count > kMaxThreads)
      return Invalid("--threads and --completion_queues must be from 0 to ",
                     kMaxThreads);
  }
  if (const auto limit = absl::GetFlag(FLAGS_memory_limit))
    options.worker.devices.memory_limit = limit->bytes;
  if (const std::string text = absl::GetFlag(FLAGS_advertise); !text.empty()) {
    const absl::StatusOr<Address> address = Address::Parse(text);
    if (!address.ok()) return WithContext("--advertise", address.status());
    options.worker.advertised_address = address->ToString();
  }
  return options;
}

absl::Status Serve(const std::vector<std::string>& arguments,
                   const std::vector<CustomOp>& ops) {
  if (!arguments.empty())
    return Invalid("unexpected argument ", Quote(arguments[0]), "; see --help");
  FARHAND_ASSIGN_OR_RETURN(ServerOptions options, OptionsFromFlags());
  options.worker.custom_ops = ops;
  FARHAND_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server,
                           Server::Start(options));
  std::cout << "listening on " << server->address() << '\n';
  if (!options.metrics_listen.empty())
    std::cout << "metrics on " << server->metrics_address() << '\n';
  std::cout << std::flush;

  WaitForStop();
  // A kernel cannot be interrupted, and nobody wants its result any more.
  StartThread("farhand-exit", [] {
    absl::SleepFor(absl::Seconds(2));
    std::_Exit(0);
  }).detach();
  return absl::OkStatus();
}

}  // namespace
}  // namespace farhand::internal

int farhand::WorkerMain(int argc, char** argv,
                        const std::vector<CustomOp>& ops) {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  CatchStopSignals();
  return ExitStatus(
      "farhand-worker",
      Serve(StartProgram(
                argc, argv,
                "keeps tensors and runs ops for Farhand clients.\n\n"
                "  farhand-worker --listen=127.0.0.1:7070 --memory_limit=4GiB"),
            ops));
}
