#include "tests/support/cluster.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"

namespace farhand::internal {

std::string ShortLeaseFlag() {
  return "--lease=" + absl::FormatDuration(kShortLease);
}

bool OnFakeGpu() {
  const char* const backend = std::getenv("FARHAND_INTERNAL_GPU_BACKEND");
  return backend != nullptr && *backend != '\0';
}

std::vector<std::unique_ptr<Cluster::Worker>> Cluster::StartAll(
    const std::vector<WorkerSpec>& specs) {
  std::vector<std::unique_ptr<Worker>> workers;
  for (const WorkerSpec& spec : specs) {
    Worker& worker = *workers.emplace_back(std::make_unique<Worker>());
    std::vector<std::string>& command = worker.command = spec.launcher;
    command.insert(command.end(),
                   {kWorkerProgram, "--listen=" + worker.port.address()});
    if (spec.proxied) {
      worker.front = std::make_unique<Proxy>(worker.port.number());
      worker.back = std::make_unique<Proxy>(worker.port.number());
      command.push_back("--advertise=" + worker.back->address());
    }
    command.insert(command.end(), spec.flags.begin(), spec.flags.end());
    worker.daemon = Daemon::Start(command).value();
    worker.address =
        spec.proxied ? worker.front->address() : worker.daemon.address;
  }
  return workers;
}

Cluster::Cluster(int workers, const std::vector<std::string>& flags)
    : Cluster(std::vector(workers, WorkerSpec{flags})) {}

Cluster::Cluster(const std::vector<WorkerSpec>& workers,
                 const ConnectOptions& options)
    : workers_(StartAll(workers)), options_(options), session_(NewSession()) {}

Cluster::~Cluster() {
  // All at once, as each takes a moment.
  InThreads(size(), [&](int worker) {
    Thaw(worker);
    if (workers_[worker]->running) Stop(worker);
  });
}

Session Cluster::NewSession() const {
  return SessionWith([](const Worker& worker) { return worker.address; });
}

Session Cluster::NewDirectSession() const {
  return SessionWith(
      [](const Worker& worker) { return worker.daemon.address; });
}

Session Cluster::SessionWith(std::string (*address_of)(const Worker&)) const {
  std::vector<std::string> addresses;
  addresses.reserve(workers_.size());
  for (const auto& worker : workers_) addresses.push_back(address_of(*worker));
  ConnectOptions options = options_;
  options.timeout = kPatience;
  return Connect(addresses, options).value();
}

Device Cluster::device(int worker) const {
  return session().FindDevice(absl::StrCat("/task:", worker)).value();
}

Device Cluster::cpu(int worker) const {
  return session().FindDevice(absl::StrCat("/task:", worker, "/cpu:0")).value();
}

Tensor Cluster::Endless(int worker) const {
  return Sum(BroadcastTo(session().Fill({}, 1, DType::kFloat32, cpu(worker)),
                         {int64_t{1} << 50}));
}

void Cluster::Freeze(int worker) const {
  process(worker).Signal(SIGSTOP);
  EXPECT_EQ(waitpid(pid(worker), nullptr, WUNTRACED), pid(worker));
}

void Cluster::Thaw(int worker) const { process(worker).Signal(SIGCONT); }

void Cluster::Kill(int worker) {
  workers_[worker]->running = false;
  process(worker).Signal(SIGKILL);
  EXPECT_THAT(process(worker).Wait(Soon()).value_or(0), 128 + SIGKILL);
}

void Cluster::Stop(int worker) {
  workers_[worker]->running = false;
  EXPECT_OK(workers_[worker]->daemon.Stop());
}

void Cluster::Restart(int worker, const std::vector<std::string>& more_flags) {
  std::vector<std::string> command = workers_[worker]->command;
  command.insert(command.end(), more_flags.begin(), more_flags.end());
  workers_[worker]->daemon = Daemon::Start(command).value();
  workers_[worker]->running = true;
}

int64_t ResidentBytes(pid_t pid) {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> mapped_pages >>
      resident_pages;
  EXPECT_GT(resident_pages, 0);
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace farhand::internal
