#ifndef FARHAND_BASE_SUBPROCESS_H_
#define FARHAND_BASE_SUBPROCESS_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace farhand::internal {

// A child process whose standard output is read line by line. It is killed when
// this object or the thread that started it goes. Thread-compatible.
class Subprocess {
 public:
  enum class Stderr { kInherit, kMergeWithStdout };

  // `argv[0]` is a path; no shell is involved.
  static absl::StatusOr<std::unique_ptr<Subprocess>> Start(
      const std::vector<std::string>& argv, Stderr errors = Stderr::kInherit);

  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // The next line, without its newline. OutOfRange once the output has ended.
  absl::StatusOr<std::string> ReadLine(absl::Time deadline);

  // Does nothing once Wait() has seen the process exit.
  void Signal(int signal) const;

  // Reads the output to its end, then returns the exit status, or 128 plus the
  // signal that killed the process.
  absl::StatusOr<int> Wait(absl::Time deadline);

  // Output that has been read but that ReadLine() has not returned.
  const std::string& unread_output() const { return output_; }
  pid_t pid() const { return pid_; }

 private:
  Subprocess(pid_t pid, int output_fd) : pid_(pid), output_fd_(output_fd) {}

  // Appends to `output_`. Returns false at the end of the output.
  absl::StatusOr<bool> ReadMore(absl::Time deadline);
  int Reap();

  const pid_t pid_;
  const int output_fd_;
  std::string output_;
  int exit_status_ = -1;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_SUBPROCESS_H_
