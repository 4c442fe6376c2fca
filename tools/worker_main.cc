#include "tools/worker_main.h"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>

#include "absl/flags/flag.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/thread_pool.h"
#include "proto/protocol.h"
#include "tools/help.h"
#include "tools/program.h"
#include "tools/ssh/package.h"
#include "tools/ssh/ssh_client.h"
#include "worker/server/server.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/ssh/handshake.h"

using farhand::internal::ByteSize;
using farhand::internal::DeviceOptions;
using farhand::internal::WorkerOptions;

ABSL_FLAG(std::string, listen, farhand::internal::ServerOptions().listen,
          "The address to serve on. With port 0, the worker picks a free port. "
          "An address off loopback needs TLS and either a token or client "
          "certificates.");
ABSL_FLAG(std::string, advertise, "",
          "The address at which other workers reach this one. Default: the one "
          "that the client dialled.");
ABSL_FLAG(std::string, token_file, "",
          "A file with a secret that clients and other workers must present.");
ABSL_FLAG(std::string, tls_cert, "",
          "Use TLS, and present this PEM certificate chain.");
ABSL_FLAG(std::string, tls_key, "", "The PEM private key of --tls_cert.");
ABSL_FLAG(
    std::string, tls_ca, "",
    "Admit only callers whose certificate is signed by one in this PEM file.");
ABSL_FLAG(bool, insecure, false,
          "Serve off loopback, or with --torch, without those. Anyone who can "
          "reach the port can then use the worker and its data folder.");
ABSL_FLAG(std::string, torch, "",
          "Run PyTorch ops, with the torch of this Python. That lets a client "
          "run code as the worker's user, so it needs a token or client "
          "certificates even on loopback.");
ABSL_FLAG(absl::Duration, lease, WorkerOptions().lease,
          "How long the worker keeps the tensors of a client that has gone "
          "silent, and how long clients wait if the worker does.");
ABSL_FLAG(std::string, data_dir, "",
          "The folder within which clients may load and save files. Default: "
          "none, so they cannot.");
ABSL_FLAG(std::string, metrics_listen, "",
          "The address to serve Prometheus metrics on. Default: none.");
ABSL_FLAG(int64_t, max_sessions, WorkerOptions().max_sessions,
          "The most sessions at once.");
ABSL_FLAG(int64_t, max_handles, WorkerOptions().max_handles,
          "The most tensors in each session, and the most published names.");
ABSL_FLAG(std::optional<ByteSize>, memory_limit, std::nullopt,
          "The most memory that tensors may hold on each device, such as 4GiB. "
          "Default: 80% of the device's memory.");
ABSL_FLAG(ByteSize, initial_memory, {DeviceOptions().initial_memory},
          "Memory that the worker takes at a device's first use, and keeps. "
          "Default: none.");
ABSL_FLAG(ByteSize, workspace_limit, {DeviceOptions().workspace_limit},
          "The most scratch memory for each thread on each device.");
ABSL_FLAG(int, streams_per_device, DeviceOptions().streams_per_device,
          "How many streams, which are queues of ops, the worker's threads "
          "share on each device.");
ABSL_FLAG(int, stream_pools, DeviceOptions().stream_pools,
          "How many pools of streams each device has for sessions. With 0, "
          "sessions use the threads' streams.");
ABSL_FLAG(int, streams_per_pool, DeviceOptions().streams_per_pool,
          "How many streams each pool has. Sessions get them in turn.");
ABSL_FLAG(int, threads, 0,
          "Threads for CPU ops, and as many again for callbacks. Default: by "
          "the number of cores.");
ABSL_FLAG(int, completion_queues, 0,
          "Network threads. Default: by the number of cores.");

namespace farhand::internal {
namespace {

std::string WorkerHelp(absl::Span<const std::string> /*arguments*/) {
  return absl::StrCat(
      R"(Usage: farhand-worker [FLAGS]

Keeps tensors on this host's GPUs and CPU, and runs ops on them for Farhand
clients, until it gets SIGTERM or SIGINT.

Example, for clients on this host:
  farhand-worker --memory_limit=4GiB

Example, for clients on other hosts:
  farhand-worker --listen=0.0.0.0:7070 --token_file=token \
      --tls_cert=worker.pem --tls_key=worker.key
)",
      DescribeFlags("Network", {"listen=HOST:PORT", "advertise=HOST:PORT",
                                "metrics_listen=HOST:PORT", "lease=DURATION"}),
      DescribeFlags("Security", {"token_file=FILE", "tls_cert=FILE",
                                 "tls_key=FILE", "tls_ca=FILE", "insecure"}),
      DescribeFlags("PyTorch", {"torch=PYTHON"}),
      DescribeFlags("Files and limits", {"data_dir=FOLDER", "memory_limit=SIZE",
                                         "max_sessions=N", "max_handles=N"}),
      DescribeFlags("Tuning",
                    {"threads=N", "completion_queues=N", "initial_memory=SIZE",
                     "workspace_limit=SIZE", "streams_per_device=N",
                     "stream_pools=N", "streams_per_pool=N"}),
      DescribeUsersFlags());
}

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
  if (const std::string python = absl::GetFlag(FLAGS_torch); !python.empty()) {
    const absl::StatusOr<TorchOptions> torch = TorchOptions::ForPython(python);
    if (!torch.ok()) return WithContext("--torch", torch.status());
    options.worker.torch = *torch;
    // From Python's local(). Unlike a flag, other users cannot read it.
    if (const char* const secret = std::getenv("FARHAND_INTERNAL_TORCH_SECRET"))
      options.worker.torch.secret = secret;
  }
  return options;
}

// `client` is the one that has started this worker over SSH, or null.
absl::Status Serve(const std::vector<CustomOp>& ops, const SshClient* client) {
  FARHAND_ASSIGN_OR_RETURN(ServerOptions options, OptionsFromFlags());
  options.worker.custom_ops = ops;
  if (client != nullptr) client->Configure(options);
  FARHAND_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server,
                           Server::Start(options));
  if (client != nullptr) {
    FARHAND_RETURN_IF_ERROR(client->Serve(*server, options.worker.lease,
                                          [] { sem_post(&stop_requested); }));
  } else {
    std::cout << "listening on " << server->address() << '\n';
  }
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

absl::Status Print(const absl::StatusOr<std::string>& output) {
  FARHAND_RETURN_IF_ERROR(output.status());
  std::cout << *output << std::flush;
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments,
                 const std::vector<CustomOp>& ops) {
  if (arguments.empty()) return Serve(ops, /*client=*/nullptr);
  const std::string& command = arguments[0];
  if (command == kSshServeCommand) {
    FARHAND_ASSIGN_OR_RETURN(const SshClient client, SshClient::Greet());
    return Serve(ops, &client);
  }
  if (command == kSshDigestCommand) return Print(OwnDigest());
  if (command == kSshPackCommand) return Print(OwnArchive());
  if (uint32_t version = 0; command == kSshCheckCommand &&
                            absl::SimpleAtoi(arguments.back(), &version)) {
    if (version >= kMinProtocolVersion && version <= kMaxProtocolVersion)
      return Print(std::string(kSshCompatible));
    return Invalid("this worker does not speak protocol version ", version);
  }
  return Invalid("unexpected argument ", Quote(command), "; see --help");
}

}  // namespace
}  // namespace farhand::internal

int farhand::WorkerMain(int argc, char** argv,
                        const std::vector<CustomOp>& ops) {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  CatchStopSignals();
  return ExitStatus("farhand-worker",
                    Run(StartProgram(argc, argv, WorkerHelp), ops));
}
