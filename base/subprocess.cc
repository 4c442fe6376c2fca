#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "absl/memory/memory.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/thread_rules.h"

namespace farhand::internal {

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::Start(
    const std::vector<std::string>& argv, Stderr errors) {
  if (access(argv[0].c_str(), X_OK) != 0) {
    return absl::ErrnoToStatus(errno, "cannot run " + Quote(argv[0]));
  }
  std::vector<char*> arguments(argv.size() + 1);
  std::ranges::transform(argv, arguments.begin(), [](const std::string& text) {
    return const_cast<char*>(text.c_str());
  });

  std::array<int, 2> pipe_ends;
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0)
    return absl::ErrnoToStatus(errno, "pipe");
  const auto [read_end, write_end] = pipe_ends;

  // posix_spawn cannot tie the child's life to its parent's.
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    dup2(write_end, STDOUT_FILENO);
    if (errors == Stderr::kMergeWithStdout) dup2(write_end, STDERR_FILENO);
    execv(arguments[0], arguments.data());
    _exit(127);
  }
  const int fork_error = errno;
  close(write_end);
  if (child < 0) {
    close(read_end);
    return absl::ErrnoToStatus(fork_error, "fork");
  }
  return absl::WrapUnique(new Subprocess(child, read_end));
}

Subprocess::~Subprocess() {
  Signal(SIGKILL);
  Reap();
  close(output_fd_);
}

absl::StatusOr<std::string> Subprocess::ReadLine(absl::Time deadline) {
  size_t end = 0;
  while ((end = output_.find('\n')) == std::string::npos) {
    FARHAND_ASSIGN_OR_RETURN(const bool more, ReadMore(deadline));
    if (!more) return absl::OutOfRangeError("the process ended its output");
  }
  std::string line = output_.substr(0, end);
  output_.erase(0, end + 1);
  return line;
}

void Subprocess::Signal(int signal) const {
  if (exit_status_ < 0) kill(pid_, signal);
}

absl::StatusOr<int> Subprocess::Wait(absl::Time deadline) {
  for (bool more = true; more;) {
    FARHAND_ASSIGN_OR_RETURN(more, ReadMore(deadline));
  }
  return Reap();
}

absl::StatusOr<bool> Subprocess::ReadMore(absl::Time deadline) {
  CheckMayWait();
  const timespec timeout = absl::ToTimespec(std::clamp(
      deadline - absl::Now(), absl::ZeroDuration(), absl::Hours(24)));
  pollfd readable = {.fd = output_fd_, .events = POLLIN};
  if (TEMP_FAILURE_RETRY(ppoll(&readable, 1, &timeout, nullptr)) == 0) {
    return absl::DeadlineExceededError(
        absl::StrCat("timed out waiting for process ", pid_));
  }
  std::array<char, 4096> buffer;
  const ssize_t size =
      TEMP_FAILURE_RETRY(read(output_fd_, buffer.data(), buffer.size()));
  if (size < 0) return absl::ErrnoToStatus(errno, "reading from a process");
  output_.append(buffer.data(), size);
  return size > 0;
}

int Subprocess::Reap() {
  if (exit_status_ < 0) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    exit_status_ =
        WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return exit_status_;
}

}  // namespace farhand::internal
