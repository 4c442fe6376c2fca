// Types that client/core/ takes and returns, and that client/binding/ passes
// on. They are internal, unlike the other headers of this folder.

#ifndef FARHAND_CLIENT_CALL_TYPES_H_
#define FARHAND_CLIENT_CALL_TYPES_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "client/tensor.h"
#include "tensor/tensor_file.h"

namespace farhand::internal {

// The outputs of one op.
using Tensors = absl::InlinedVector<Tensor, 1>;

// A large upload or fetch stores here how many bytes it has moved so far. It
// may be null.
using Progress = std::shared_ptr<std::atomic<int64_t>>;

// For an op whose result replaces its first input. See v1::WRITE.
struct WriteOptions {
  // Comes back in the error if the worker refuses the write, so that the caller
  // can tell which of its arrays the error is about.
  uint64_t token = 0;
  // The user has seen the error of an earlier refusal, so this write does not
  // inherit it.
  bool forgets_refusal = false;
};

// For a PyTorch engine. See pytorch::Instruction.
struct TorchInstruction {
  std::string_view bytes;
  absl::InlinedVector<const Tensor*, 8> storages;
};

// A file within a worker's data folder.
struct WorkerFile {
  std::string_view path;
  FileFormat format;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CALL_TYPES_H_
