#include "client/process/child_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/allocation.h"
#include "base/errors.h"
#include "base/thread_pool.h"

namespace farhand::internal {
namespace {

// A longer line is taken as several.
constexpr size_t kLongestLine = 4 << 10;

struct SocketPair {
  static absl::StatusOr<SocketPair> Create() {
    std::array<int, 2> ends;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return absl::ErrnoToStatus(errno, "cannot make a socket");
    return SocketPair{Descriptor(ends[0]), Descriptor(ends[1])};
  }

  Descriptor parent;
  Descriptor child;
};

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& argv, int socket,
                            int errors) {
  std::vector<char*> arguments(argv.size() + 1);
  std::ranges::transform(argv, arguments.begin(), [](const std::string& text) {
    return const_cast<char*>(text.c_str());
  });
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  sigset_t blocked;
  sigemptyset(&blocked);
  struct sigaction on_interrupt = {};
  sigaction(SIGINT, nullptr, &on_interrupt);
  if (on_interrupt.sa_handler != SIG_DFL) sigaddset(&blocked, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &files, &attributes,
                                 arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  return absl::UnavailableError(
      absl::StrCat("cannot run ", Quote(argv[0]), ": ", std::strerror(error)));
}

// Removes the first line from `text`, if that is complete.
std::optional<std::string> TakeLine(std::string& text) {
  const size_t end = std::min(text.find('\n'), kLongestLine);
  if (end >= text.size()) return std::nullopt;
  std::string line = text.substr(0, end);
  text.erase(0, end + (text[end] == '\n' ? 1 : 0));
  return line;
}

// Returns false at the end of the stream.
bool AppendFrom(int socket, std::string& text) {
  std::array<char, 16 << 10> buffer;
  const ssize_t size =
      TEMP_FAILURE_RETRY(read(socket, buffer.data(), buffer.size()));
  if (size > 0) text.append(buffer.data(), size);
  return size > 0;
}

absl::Status ChildHungUp() {
  return absl::OutOfRangeError("the child hung up");
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    const std::vector<std::string>& argv, std::string label) {
  FARHAND_ASSIGN_OR_RETURN(SocketPair talk, SocketPair::Create());
  FARHAND_ASSIGN_OR_RETURN(SocketPair errors, SocketPair::Create());
  FARHAND_ASSIGN_OR_RETURN(const pid_t pid,
                           Spawn(argv, talk.child.get(), errors.child.get()));
  auto child = absl::WrapUnique(new ChildProcess(
      pid, std::move(talk.parent), std::move(errors.parent), std::move(label)));
  FARHAND_RETURN_IF_ERROR(CatchRefusal([&] {
    child->error_reader_ = StartThread(
        "farhand-stderr", [self = child.get()] { self->PassOnErrors(); });
    return absl::OkStatus();
  }));
  return child;
}

ChildProcess::ChildProcess(pid_t pid, Descriptor socket, Descriptor errors,
                           std::string label)
    : pid_(pid),
      socket_(std::move(socket)),
      errors_(std::move(errors)),
      label_(std::move(label)) {}

ChildProcess::~ChildProcess() {
  if (!AwaitExit(absl::InfinitePast()).has_value()) kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  // A process that the child has left behind may still hold the other end.
  shutdown(errors_.get(), SHUT_RDWR);
  if (error_reader_.joinable()) error_reader_.join();
}

// ---- Talking ----

absl::Status ChildProcess::Await(int events, absl::Time deadline) const {
  CheckMayWait();
  pollfd polled = {.fd = socket(), .events = static_cast<int16_t>(events)};
  for (absl::Time now = absl::Now(); now < deadline; now = absl::Now()) {
    const timespec timeout =
        absl::ToTimespec(std::min(deadline - now, absl::Hours(1)));
    if (ppoll(&polled, 1, &timeout, nullptr) > 0) return absl::OkStatus();
  }
  return absl::DeadlineExceededError("the child is silent");
}

absl::Status ChildProcess::ReadMore(absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(Await(POLLIN, deadline));
  return AppendFrom(socket(), unread_) ? absl::OkStatus() : ChildHungUp();
}

absl::StatusOr<std::string> ChildProcess::ReadLine(absl::Time deadline) {
  while (true) {
    if (std::optional<std::string> line = TakeLine(unread_))
      return *std::move(line);
    FARHAND_RETURN_IF_ERROR(ReadMore(deadline));
  }
}

absl::StatusOr<std::string> ChildProcess::ReadToEnd(absl::Time deadline) {
  absl::Status status;
  while (status.ok()) status = ReadMore(deadline);
  if (status != ChildHungUp()) return status;
  return std::exchange(unread_, {});
}

absl::Status ChildProcess::WriteSome(std::string_view& bytes,
                                     absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(Await(POLLOUT, deadline));
  const ssize_t size =
      send(socket(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN ? absl::OkStatus() : ChildHungUp();
  bytes.remove_prefix(size);
  return absl::OkStatus();
}

// ---- Ending ----

void ChildProcess::HangUp() const { shutdown(socket(), SHUT_RDWR); }

void ChildProcess::Terminate() const {
  if (!AwaitExit(absl::InfinitePast()).has_value()) kill(pid_, SIGTERM);
}

std::optional<int> ChildProcess::AwaitExit(absl::Time deadline) const {
  for (;; absl::SleepFor(absl::Milliseconds(2))) {
    siginfo_t end = {};
    // This fails if the program has reaped the child, or ignores SIGCHLD.
    if (waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) != 0) return 0;
    if (end.si_pid != 0)
      return end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
    if (absl::Now() >= deadline) return std::nullopt;
  }
}

// ---- Standard error ----

void ChildProcess::PassOnErrors() {
  std::string text;
  while (AppendFrom(errors_.get(), text)) {
    while (const std::optional<std::string> line = TakeLine(text))
      PassOn(*line);
  }
  PassOn(text);
  errors_ended_.Finish();
}

void ChildProcess::PassOn(std::string_view line) {
  const std::string shown = Escape(absl::StripAsciiWhitespace(line));
  if (shown.empty()) return;
  absl::FPrintF(stderr, "%s: %s\n", label_, shown);
  MutexLock lock(mu_);
  absl::StrAppend(&last_words_, last_words_.empty() ? "" : " ", shown);
  if (last_words_.size() > kLongestLine)
    last_words_.replace(0, last_words_.size() - kLongestLine, "...");
}

std::string ChildProcess::LastWords() {
  errors_ended_.Wait(absl::Now() + absl::Milliseconds(250)).IgnoreError();
  MutexLock lock(mu_);
  return last_words_.empty() ? "" : "; it said: " + last_words_;
}

}  // namespace farhand::internal
