#ifndef FARHAND_TENSOR_BUFFER_H_
#define FARHAND_TENSOR_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/thread_rules.h"
#include "tensor/filling.h"

namespace farhand::internal {

// Memory that holds elements. A subclass knows where it came from, and gives it
// back on destruction.
class Buffer {
 public:
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() { CheckNoLockHeld("freeing a tensor"); }

  // An address on the buffer's device. Never null.
  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }

  // Whether the memory is really someone else's, and so must not be written.
  virtual bool borrowed() const { return false; }

  // Whether this is one number in the host's memory, whatever the device of its
  // tensor. A GPU kernel takes such an operand as a parameter.
  virtual bool immediate() const { return false; }

  // Resolves once a stream has written the elements. Null if none had to.
  const FillingPtr& filled() const { return filled_; }
  // Only while no other thread can reach the buffer's tensors.
  void SetFilled(FillingPtr filled) { filled_ = std::move(filled); }

 protected:
  Buffer(std::byte* data, int64_t size) : data_(data), size_(size) {}

 private:
  std::byte* const data_;
  const int64_t size_;
  FillingPtr filled_;
};

using BufferPtr = std::shared_ptr<Buffer>;

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_BUFFER_H_
