#include "client/profile.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/log/log.h"
#include "base/cancel_scope.h"
#include "base/deadline_scope.h"
#include "base/errors.h"
#include "client/profiler/profiler.h"

namespace farhand {

using internal::Profiler;

class Profile::Running {
 public:
  Running(std::unique_ptr<Profiler> profiler, std::string path, int fd)
      : profiler_(std::move(profiler)), path_(std::move(path)), fd_(fd) {}

  ~Running() {
    if (profiler_ == nullptr) return;
    if (const auto stopped = Stop(Profiler::kShortWait); !stopped.ok())
      LOG(WARNING) << stopped.status().message();
  }

  absl::StatusOr<std::string> Stop(absl::Duration timeout) {
    const std::unique_ptr<Profiler> profiler = std::move(profiler_);
    profiler->Drain(internal::DeadlineAfter(timeout));
    // A program that has been cancelled still gets its trace.
    const CancelScope shield(nullptr);
    Profiler::Result result = profiler->Finish(fd_);
    if (close(fd_) != 0)
      result.written.Update(absl::ErrnoToStatus(errno, "cannot close it"));
    FARHAND_RETURN_IF_ERROR(
        internal::WithContext(internal::Quote(path_), result.written));
    return std::move(result.summary);
  }

 private:
  std::unique_ptr<Profiler> profiler_;  // Null once it has stopped.
  const std::string path_;
  const int fd_;
};

absl::StatusOr<Profile> Profile::Start(const Session& session,
                                       const std::string& path) {
  if (path.find('\0') != std::string::npos)
    return internal::Invalid(internal::Quote(path), " has a null character");
  // In this order, so that a second profile cannot empty the first one's file.
  FARHAND_ASSIGN_OR_RETURN(std::unique_ptr<Profiler> profiler,
                           Profiler::Start(session));
  const int fd =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (fd < 0) {
    const int error = errno;
    return absl::ErrnoToStatus(
        error, "cannot write the trace " + internal::Quote(path));
  }
  return Profile(std::make_unique<Running>(std::move(profiler), path, fd));
}

Profile::Profile(std::unique_ptr<Running> running)
    : running_(std::move(running)) {}
Profile::Profile(Profile&&) noexcept = default;
Profile& Profile::operator=(Profile&&) noexcept = default;
Profile::~Profile() = default;

absl::StatusOr<std::string> Profile::Stop(absl::Duration timeout) {
  if (running_ == nullptr)
    return absl::FailedPreconditionError("the profile has been stopped");
  return std::exchange(running_, nullptr)->Stop(timeout);
}

}  // namespace farhand
