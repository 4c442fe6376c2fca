#ifndef FARHAND_CLIENT_PROCESS_CHILD_PROCESS_H_
#define FARHAND_CLIENT_PROCESS_CHILD_PROCESS_H_

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/future.h"
#include "base/mutex.h"
#include "tensor/file.h"

namespace farhand::internal {

// A child of a user's program, whose standard input and output are one socket.
// Unlike a Subprocess, it is made without fork(), whose handlers are the
// program's business, and it outlives the thread that started it.
//
// One thread at a time may read and write. The other methods are thread-safe.
class ChildProcess {
 public:
  // Looks `argv[0]` up on PATH. Each line of the child's standard error is
  // passed on to this process's, after `label`. If this process would survive a
  // Ctrl-C, the child starts with SIGINT blocked, so that it does too.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(
      const std::vector<std::string>& argv, std::string label);

  // Kills the child, if it is still running.
  ~ChildProcess();

  int socket() const { return socket_.get(); }

  // These fail with DeadlineExceeded, or with OutOfRange if the child has
  // closed its end before they are done.
  absl::StatusOr<std::string> ReadLine(absl::Time deadline);
  absl::StatusOr<std::string> ReadToEnd(absl::Time deadline);
  // Removes what it has written from `bytes`.
  absl::Status WriteSome(std::string_view& bytes, absl::Time deadline);

  // Ends the child's input, and all reading and writing.
  void HangUp() const;
  void Terminate() const;

  // The exit status, or 128 plus a signal's number. Empty at the deadline.
  std::optional<int> AwaitExit(absl::Time deadline) const;

  // For an error: "; it said: " and the end of its standard error, if any.
  std::string LastWords() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  ChildProcess(pid_t pid, Descriptor socket, Descriptor errors,
               std::string label);

  absl::Status Await(int events, absl::Time deadline) const;
  absl::Status ReadMore(absl::Time deadline);
  void PassOnErrors();
  void PassOn(std::string_view line) ABSL_LOCKS_EXCLUDED(mu_);

  const pid_t pid_;  // Only the destructor reaps it, so it is safe to signal.
  const Descriptor socket_;
  const Descriptor errors_;
  const std::string label_;
  std::string unread_;
  Completion errors_ended_;
  std::thread error_reader_;

  Mutex mu_;
  std::string last_words_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_PROCESS_CHILD_PROCESS_H_
