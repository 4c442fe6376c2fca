#ifndef FARHAND_WORKER_STORE_TENSOR_SOURCE_H_
#define FARHAND_WORKER_STORE_TENSOR_SOURCE_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tensor/tensor_file.h"

namespace farhand::internal {

// Tensors whose headers have been read, from one file or several. Thread-safe.
class TensorSource {
 public:
  using Reader = absl::FunctionRef<absl::Status(const InputFile&)>;

  virtual ~TensorSource() = default;

  // In the best order for reading them.
  virtual const std::vector<StoredTensor>& tensors() const = 0;

  // Calls `read` with the file that holds tensors()[index]. May block.
  virtual absl::Status WithFileOf(size_t index, Reader read) const = 0;
};

// Keeps the file open, so its tensors can be read even after it is replaced.
class SingleFile final : public TensorSource {
 public:
  explicit SingleFile(TensorFile file) : file_(std::move(file)) {}

  const std::vector<StoredTensor>& tensors() const override {
    return file_.tensors();
  }
  absl::Status WithFileOf(size_t /*index*/, Reader read) const override {
    return read(file_.input());
  }

 private:
  const TensorFile file_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_STORE_TENSOR_SOURCE_H_
