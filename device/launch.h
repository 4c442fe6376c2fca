#ifndef FARHAND_DEVICE_LAUNCH_H_
#define FARHAND_DEVICE_LAUNCH_H_

#include <cstdint>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "tensor/buffer.h"

namespace farhand::internal {

// A driver's own stream: a cudaStream_t.
using NativeStream = void*;

// Where a kernel on a GPU reports bad data. It never asserts, since that would
// take the whole process's GPU work down with it.
struct ErrorWord {
  int64_t failed;
  int64_t value;
};

// What a piece of work on a GPU may ask of its stream, since the work outlives
// the call that starts it.
class Launch {
 public:
  virtual NativeStream stream() const = 0;

  // Lets the work use `buffer`, which is newly allocated, and keeps it until
  // the work has finished.
  virtual void Keep(BufferPtr buffer) = 0;

  // A cleared word that the device can write. If it has failed once the work
  // has finished, so has the work, with describe(its value).
  virtual absl::StatusOr<ErrorWord*> NewErrorWord(
      absl::AnyInvocable<absl::Status(int64_t)> describe) = 0;

 protected:
  ~Launch() = default;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_LAUNCH_H_
