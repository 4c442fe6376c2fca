#ifndef FARHAND_TENSOR_FILLING_H_
#define FARHAND_TENSOR_FILLING_H_

#include <memory>

#include "base/future.h"

namespace farhand::internal {

class Filling;
using FillingPtr = std::shared_ptr<Filling>;

// Resolves when a piece of work on a stream has written its buffers, or has
// failed. Only a Stream makes one.
class Filling : public Completion {
 public:
  // The stream, only to compare with.
  const void* stream() const { return stream_; }

  // Whether the work has failed, but has left a good earlier value in its
  // buffer. See Stream::Work::refuse.
  bool refused() const { return failed() && kept_value_; }

 private:
  friend class Stream;

  const void* stream_ = nullptr;
  bool kept_value_ = false;  // Set just before it resolves.

  // What the stream knows of the outcome once it has started the work: the work
  // may fail, or else it fails only if `doubt_` does. With neither, only a
  // fatal error can stop it. A doubt has none of its own, so no chain forms.
  bool may_fail_ = true;
  FillingPtr doubt_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_FILLING_H_
