#include "client/ssh/ssh_worker.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/allocation.h"
#include "base/errors.h"
#include "base/progress_bar.h"
#include "base/thread_pool.h"
#include "client/ssh/launch_script.h"
#include "worker_cache/ssh/handshake.h"
#include "worker_cache/ssh/tunnel.h"

namespace farhand::internal {
namespace {

// As long as sshd gives a person to log in.
constexpr absl::Duration kTimeToType = absl::Minutes(2);
// For each step after the login, such as starting a worker with many GPUs.
constexpr absl::Duration kTimeForStep = absl::Minutes(1);

std::vector<std::string> SshCommand(const SshAddress& address) {
  const std::string_view chosen = absl::StripAsciiWhitespace(
      absl::NullSafeStringView(std::getenv("FARHAND_SSH")));
  // Only FARHAND_SSH is shell code.
  std::vector<std::string> argv = {
      "/bin/sh", "-c",
      absl::StrCat("exec env ", chosen.empty() ? "ssh" : chosen, " \"$@\""),
      "FARHAND_SSH",
      // These undo what a configuration may have for interactive logins.
      "-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes",
      // As a master, ssh would take the user's other logins with it at the end.
      "-o", "ControlMaster=no"};
  if (!address.user.empty()) argv.insert(argv.end(), {"-l", address.user});
  if (address.port != 0)
    argv.insert(argv.end(), {"-p", absl::StrCat(address.port)});
  // A single word means the same to every login shell.
  argv.insert(argv.end(), {"--", address.host, "sh"});
  return argv;
}

bool HasTerminal() {
  return Descriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC)).valid();
}

}  // namespace

absl::StatusOr<std::unique_ptr<SshWorker>> SshWorker::Start(Options options) {
  FARHAND_ASSIGN_OR_RETURN(std::unique_ptr<ChildProcess> ssh,
                           ChildProcess::Start(SshCommand(options.address),
                                               options.address.ToString()));
  auto worker =
      absl::WrapUnique(new SshWorker(std::move(options), std::move(ssh)));
  FARHAND_RETURN_IF_ERROR(CatchRefusal([&] {
    worker->thread_ =
        StartThread("farhand-ssh", [self = worker.get()] { self->Run(); });
    return absl::OkStatus();
  }));
  return worker;
}

SshWorker::SshWorker(Options options, std::unique_ptr<ChildProcess> ssh)
    : options_(std::move(options)),
      patience_(HasTerminal() ? std::max(options_.timeout, kTimeToType)
                              : options_.timeout),
      ssh_(std::move(ssh)) {}

SshWorker::~SshWorker() {
  AskToStop();
  // SIGTERM lets ssh put the terminal back, and end a ProxyCommand.
  ssh_->Terminate();
  AwaitStop(absl::Now() + absl::Milliseconds(100));
  if (thread_.joinable()) thread_.join();
}

absl::StatusOr<Address> SshWorker::AwaitReady() {
  FARHAND_RETURN_IF_ERROR(ready_.Wait());
  return ready_.result();
}

void SshWorker::AskToStop() {
  // While it logs in, ssh does not read its input.
  if (!installed_.resolved()) ssh_->Terminate();
  ssh_->HangUp();
}

void SshWorker::Run() {
  const absl::StatusOr<absl::Duration> lease = Launch();
  options_.package = nullptr;
  const std::string label = options_.address.ToString();
  const absl::Status end = WithContext(
      label, lease.ok() ? RunClientEndOfTunnel(ssh_->socket(), *lease,
                                               [this](const Address& entrance) {
                                                 ready_.Resolve(entrance);
                                               })
                        : Explain(lease.status()));
  LOG_IF(WARNING, absl::IsDataLoss(end)) << end.message();
  AskToStop();
  installed_.Finish(end);
  ready_.Resolve(end);
}

absl::StatusOr<absl::Duration> SshWorker::Launch() {
  FARHAND_RETURN_IF_ERROR(Say(LaunchScript()));
  while (true) {
    FARHAND_ASSIGN_OR_RETURN(const std::string line, Hear());
    std::string_view rest = line;
    absl::Duration lease;
    if (line == "hello") {
      step_ = "cannot install farhand-worker";
      patience_ = std::max(options_.timeout, kTimeForStep);
    } else if (line == "digest" && !installed_.resolved()) {
      FARHAND_ASSIGN_OR_RETURN(const std::string_view digest,
                               options_.package->Digest());
      FARHAND_RETURN_IF_ERROR(Say(absl::StrCat(digest, "\n")));
    } else if (line == "archive" && !installed_.resolved()) {
      FARHAND_RETURN_IF_ERROR(CopyArchive());
    } else if (line == "settings") {
      step_ = "farhand-worker did not start";
      installed_.Finish();
      const SshSettings settings = {options_.credentials,
                                    options_.address.flags};
      FARHAND_RETURN_IF_ERROR(Say(settings.ToLine() + "\n"));
    } else if (absl::ConsumePrefix(&rest, "ready ") && installed_.resolved() &&
               absl::ParseDuration(rest, &lease) &&
               lease > absl::ZeroDuration()) {
      return lease;
    } else {
      return absl::UnavailableError("the host said " + Quote(line));
    }
  }
}

absl::Status SshWorker::CopyArchive() {
  FARHAND_ASSIGN_OR_RETURN(std::string_view rest, options_.package->Archive());
  const int64_t size = std::ssize(rest);
  FARHAND_RETURN_IF_ERROR(Say(absl::StrCat(size, "\n")));
  const std::string label = "Copying Farhand to " + options_.address.host;
  ProgressBar bar(label, size);
  if (!bar.visible())
    absl::FPrintF(stderr, "%s, once: %s\n", label, FormatBytes(size));
  while (!rest.empty()) {
    FARHAND_RETURN_IF_ERROR(ssh_->WriteSome(rest, absl::Now() + patience_));
    bar.Update(size - std::ssize(rest));
  }
  return absl::OkStatus();
}

absl::Status SshWorker::Say(std::string_view text) {
  while (!text.empty())
    FARHAND_RETURN_IF_ERROR(ssh_->WriteSome(text, absl::Now() + patience_));
  return absl::OkStatus();
}

absl::StatusOr<std::string> SshWorker::Hear() {
  const absl::Time deadline = absl::Now() + patience_;
  while (true) {
    FARHAND_ASSIGN_OR_RETURN(const std::string line, ssh_->ReadLine(deadline));
    if (line.starts_with(kSshPrefix)) return line.substr(kSshPrefix.size());
  }
}

absl::Status SshWorker::Explain(const absl::Status& failure) {
  if (absl::IsDeadlineExceeded(failure)) {
    return absl::DeadlineExceededError(absl::StrCat(
        step_, ": no answer from ssh within ",
        absl::FormatDuration(absl::Ceil(patience_, absl::Milliseconds(100))),
        ", so check the host or raise the timeout", ssh_->LastWords()));
  }
  if (!absl::IsOutOfRange(failure)) return failure;
  const std::optional<int> status =
      ssh_->AwaitExit(absl::Now() + absl::Milliseconds(500));
  return absl::UnavailableError(absl::StrCat(
      step_, ": ssh ended",
      status.has_value() ? absl::StrCat(" with status ", *status) : "",
      ssh_->LastWords()));
}

}  // namespace farhand::internal
