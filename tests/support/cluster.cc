#include "tests/support/cluster.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"

namespace farhand::internal {
namespace {

std::vector<Daemon> StartAll(
    const std::vector<std::vector<std::string>>& flags) {
  std::vector<Daemon> daemons;
  daemons.reserve(flags.size());
  for (const auto& own : flags)
    daemons.push_back(Daemon::StartWorker(kWorkerProgram, own).value());
  return daemons;
}

}  // namespace

bool OnFakeGpu() {
  const char* const backend = std::getenv("FARHAND_INTERNAL_GPU_BACKEND");
  return backend != nullptr && *backend != '\0';
}

Cluster::Cluster(int workers, const std::vector<std::string>& flags)
    : Cluster(std::vector(workers, flags)) {}

Cluster::Cluster(const std::vector<std::vector<std::string>>& flags)
    : daemons_(StartAll(flags)), session_(NewSession()) {}

Cluster::~Cluster() {
  for (int worker = 0; worker < std::ssize(daemons_); ++worker) {
    Thaw(worker);
    if (!killed_.contains(worker)) {
      EXPECT_OK(daemons_[worker].Stop());
    }
  }
}

Session Cluster::NewSession() const {
  return Connect(AddressesOf(daemons_), {.timeout = kPatience}).value();
}

Device Cluster::device(int worker) const {
  return session().FindDevice(absl::StrCat("/task:", worker)).value();
}

void Cluster::Freeze(int worker) const {
  daemons_[worker].process->Signal(SIGSTOP);
  EXPECT_EQ(waitpid(pid(worker), nullptr, WUNTRACED), pid(worker));
}

void Cluster::Thaw(int worker) const {
  daemons_[worker].process->Signal(SIGCONT);
}

void Cluster::Kill(int worker) {
  killed_.insert(worker);
  daemons_[worker].process->Signal(SIGKILL);
  EXPECT_OK(daemons_[worker].process->Wait(Soon()));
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
