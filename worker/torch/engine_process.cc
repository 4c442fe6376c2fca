#include "worker/torch/engine_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/allocation.h"
#include "base/errors.h"
#include "base/host_limits.h"
#include "proto/protocol.h"

namespace farhand::internal {
namespace {

// The arguments are those of pytorch/engine.py.
std::vector<std::string> EngineCommand(const WorkerContext& worker) {
  const WorkerOptions& options = worker.options;
  std::vector<std::string> command = {
      options.torch.python, options.torch.folder + "/engine.py",
      absl::StrCat(options.threads > 0 ? options.threads : UsableCores())};
  for (int id = 0; id < worker.devices.num_devices(); ++id) {
    const DeviceFacts& facts = worker.devices.facts(id);
    command.push_back(facts.type == "GPU" ? absl::StrCat("cuda:", facts.ordinal)
                                          : "cpu");
  }
  return command;
}

std::string DescribeExit(int status) {
  return WIFSIGNALED(status)
             ? absl::StrCat("it got signal ", WTERMSIG(status), " (",
                            strsignal(WTERMSIG(status)), ")")
             : absl::StrCat("it exited with status ", WEXITSTATUS(status));
}

absl::Status DecodeEngineError(std::string_view bytes) {
  pytorch::ErrorHeader header = {};
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(&header), sizeof(header)));
  v1::Error error;
  error.set_code(header.code);
  error.set_mistake(header.mistake);
  error.set_write_token(header.token);
  error.set_message(bytes);
  return DecodeError(error);
}

}  // namespace

absl::StatusOr<std::shared_ptr<EngineProcess>> EngineProcess::Start(
    const WorkerContext& worker, Listener listener) {
  const std::shared_ptr<EngineProcess> engine(
      new EngineProcess(worker, std::move(listener)));
  for (Sockets* const sockets :
       {&engine->stream_, &engine->grants_, &engine->last_words_}) {
    std::array<int, 2> ends;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return absl::ErrnoToStatus(errno, "socketpair");
    // The engine's end moves out of the way of the numbers that it will get.
    *sockets = {ends[0],
                fcntl(ends[1], F_DUPFD_CLOEXEC, pytorch::kLastWordsFd + 1)};
    const int error = errno;
    close(ends[1]);
    if (sockets->engines < 0) return absl::ErrnoToStatus(error, "fcntl");
  }
  return CatchRefusal([&]() -> absl::StatusOr<std::shared_ptr<EngineProcess>> {
    StartThread("farhand-engine", [engine] { engine->Run(); }).detach();
    return engine;
  });
}

EngineProcess::~EngineProcess() {
  for (const Sockets& sockets : {stream_, grants_, last_words_}) {
    for (const int end : {sockets.ours, sockets.engines}) {
      if (end >= 0) close(end);
    }
  }
}

void EngineProcess::Send(absl::Cord requests, BufferPtr destination) {
  bool writer_is_idle = false;
  {
    MutexLock lock(mu_);
    if (ended_) return;
    destinations_.push_back(std::move(destination));
    writer_is_idle = !writer_is_busy_ && backlog_.empty();
  }
  if (writer_is_idle) Write(requests, MSG_DONTWAIT);
  if (requests.empty()) return;
  MutexLock lock(mu_);
  if (ended_) return;
  backlog_.push_back(std::move(requests));
  backlog_changed_.Signal();
}

void EngineProcess::Kill() const {
  for (const int end : {stream_.ours, grants_.ours}) shutdown(end, SHUT_RDWR);
}

// ---- The reading thread ----

void EngineProcess::Run() {
  std::thread writer;
  const absl::Status started = CatchRefusal([&] {
    writer = StartThread("farhand-feeder", [this] { WriteBacklog(); });
    return Spawn();
  });
  claims_.resize(worker_.devices.num_devices());
  while (started.ok() && HandleReply()) {
  }
  Kill();
  std::string cause = started.ok() ? Reap() : std::string(started.message());
  {
    std::deque<BufferPtr> destinations;
    std::deque<absl::Cord> backlog;
    MutexLock lock(mu_);
    ended_ = true;
    destinations.swap(destinations_);
    backlog.swap(backlog_);
    backlog_changed_.Signal();
  }
  if (writer.joinable()) writer.join();
  claims_.clear();
  listener_.on_exit(std::move(cause));
}

absl::Status EngineProcess::Spawn() {
  std::vector<std::string> command = EngineCommand(worker_);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup clean_up = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    for (Sockets* const sockets : {&stream_, &grants_, &last_words_})
      close(std::exchange(sockets->engines, -1));
  };
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  // Nobody may be reading the daemon's standard output any more.
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, stream_.engines, pytorch::kStreamFd);
  posix_spawn_file_actions_adddup2(&files, grants_.engines, pytorch::kGrantFd);
  posix_spawn_file_actions_adddup2(&files, last_words_.engines,
                                   pytorch::kLastWordsFd);
  // A process group of its own lets Reap() end its children too, such as a
  // compiler, and keeps a terminal's Ctrl-C from it.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  if (const int error = posix_spawn(&pid, arguments[0], &files, &attributes,
                                    arguments.data(), environ))
    return absl::ErrnoToStatus(error, "cannot run " + Quote(command[0]));
  pid_ = pid;
  return absl::OkStatus();
}

bool EngineProcess::HandleReply() {
  pytorch::Reply reply = {};
  if (!Read(&reply, sizeof(reply))) return false;
  switch (reply.kind) {
    case pytorch::Reply::Kind::kDone:
    case pytorch::Reply::Kind::kFailed:
      return HandleResult(reply);
    case pytorch::Reply::Kind::kClaim:
    case pytorch::Reply::Kind::kLastClaim:
    case pytorch::Reply::Kind::kHolding:
      return HandleClaim(reply);
    case pytorch::Reply::Kind::kSpans:
      return HandleSpans(reply);
  }
  return false;
}

bool EngineProcess::HandleResult(const pytorch::Reply& reply) {
  BufferPtr destination;
  {
    MutexLock lock(mu_);
    if (destinations_.empty()) return false;
    destination = std::move(destinations_.front());
    destinations_.pop_front();
  }
  const bool failed = reply.kind == pytorch::Reply::Kind::kFailed;
  const bool fits = destination != nullptr
                        ? std::cmp_equal(reply.size, destination->size())
                        : reply.size <= kMaxResultBytes;
  absl::StatusOr<std::string> result = std::string();
  if (failed || (fits && destination == nullptr)) {
    if (reply.size > kMaxResultBytes) return false;
    result->resize(reply.size);
    if (!Read(result->data(), reply.size)) return false;
    if (failed) result = DecodeEngineError(*result);
  } else if (fits) {
    if (!Read(destination->data(), reply.size)) return false;
  } else {
    std::array<char, 16 << 10> ignored;
    for (uint64_t left = reply.size; left > 0;) {
      const size_t piece = std::min(left, ignored.size());
      if (!Read(ignored.data(), piece)) return false;
      left -= piece;
    }
    result = Invalid("a result of ", reply.size, " bytes does not fit");
  }
  destination = nullptr;
  worker_.counters->ops_executed += static_cast<int64_t>(reply.ops);
  listener_.on_reply(std::move(result));
  return true;
}

bool EngineProcess::HandleClaim(const pytorch::Reply& reply) {
  const auto bytes = static_cast<int64_t>(reply.size);
  if (reply.device >= claims_.size() || bytes < 0) return false;
  pytorch::Grant grant = {};
  if (const absl::StatusOr<MemoryPool*> memory =
          worker_.devices.MemoryOf(static_cast<int>(reply.device));
      memory.ok()) {
    MemoryPool& pool = **memory;
    std::optional<Reservation>& claim = claims_[reply.device];
    if (!claim.has_value()) claim = pool.ClaimForAnotherProcess();
    const int64_t before = claim->bytes();
    const bool granted = reply.kind == pytorch::Reply::Kind::kLastClaim
                             ? ResizeOnceEarlierWorkAllows(*claim, bytes)
                             : claim->TryResize(bytes);
    if (claim->bytes() > before) pool.allocator().YieldToOtherProcesses();
    grant = {granted, pool.bytes_in_use(), pool.limit()};
    bytes_held_ += claim->bytes() - before;
  }
  return reply.kind == pytorch::Reply::Kind::kHolding ||
         send(grants_.ours, &grant, sizeof(grant),
              MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof(grant);
}

bool EngineProcess::HandleSpans(const pytorch::Reply& reply) const {
  if (reply.size > pytorch::kMostSpansInAReply) return false;
  std::vector<pytorch::Span> spans(reply.size);
  if (!Read(spans.data(), spans.size() * sizeof(pytorch::Span))) return false;
  listener_.on_spans(std::move(spans));
  return true;
}

// A program that fits when it runs step by step must fit when it runs ahead.
bool EngineProcess::ResizeOnceEarlierWorkAllows(Reservation& claim,
                                                int64_t bytes) const {
  constexpr absl::Duration kInterval = absl::Milliseconds(2);
  while (!claim.TryResize(bytes)) {
    if (!listener_.is_behind_other_work()) return claim.TryResize(bytes);
    absl::SleepFor(kInterval);
  }
  return true;
}

bool EngineProcess::Read(void* data, size_t size) const {
  for (auto* next = static_cast<char*>(data); size > 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(stream_.ours, next, size));
    if (count <= 0) return false;
    next += count;
    size -= count;
  }
  return true;
}

std::string EngineProcess::Reap() const {
  // If the process is already on its way out, this leaves its status as it is.
  kill(-pid_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  std::string words(kMaxErrorBytes / 2, '\0');
  words.resize(std::max<ssize_t>(
      recv(last_words_.ours, words.data(), words.size(), MSG_DONTWAIT), 0));
  absl::StripAsciiWhitespace(&words);
  if (words.empty()) return DescribeExit(status);
  return WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL
             ? absl::StrCat(DescribeExit(status), " ", Escape(words))
             : Escape(words);
}

// ---- The writing thread ----

void EngineProcess::WriteBacklog() {
  while (true) {
    absl::Cord bytes;
    {
      MutexLock lock(mu_);
      writer_is_busy_ = false;
      while (backlog_.empty() && !ended_) backlog_changed_.Wait(mu_);
      if (ended_) return;
      bytes = std::move(backlog_.front());
      backlog_.pop_front();
      writer_is_busy_ = true;
    }
    Write(bytes, /*flags=*/0);
    if (!bytes.empty()) Kill();
  }
}

void EngineProcess::Write(absl::Cord& bytes, int flags) const {
  while (!bytes.empty()) {
    std::array<iovec, 64> pieces;
    msghdr message = {.msg_iov = pieces.data()};
    for (const std::string_view chunk : bytes.Chunks()) {
      pieces[message.msg_iovlen] = {const_cast<char*>(chunk.data()),
                                    chunk.size()};
      if (++message.msg_iovlen == pieces.size()) break;
    }
    const ssize_t count = TEMP_FAILURE_RETRY(
        sendmsg(stream_.ours, &message, flags | MSG_NOSIGNAL));
    if (count <= 0) return;
    bytes.RemovePrefix(count);
    // The thread that must not wait must not copy for long either.
    if ((flags & MSG_DONTWAIT) != 0) return;
  }
}

}  // namespace farhand::internal
