#ifndef FARHAND_PYTHON_NATIVE_STORAGE_H_
#define FARHAND_PYTHON_NATIVE_STORAGE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "client/binding/binding.h"

namespace farhand::internal::python {

// The elements that an Array shares with its views: a tensor, which each write
// replaces. The GIL guards it. Methods that issue ops may release that, and may
// raise.
class Storage {
 public:
  explicit Storage(Tensor value);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  // For its dtype, shape and device. It may have failed where Read() has not.
  const Tensor& value() const { return value_; }
  // Changes with every write.
  uint64_t version() const { return version_; }

  // The value. After a refused write it is a failed tensor, until the error has
  // been raised.
  Tensor Read();

  // Replaces the value with op(value, others...), which may take over its
  // buffer. The GIL is held throughout, so other threads never see a write half
  // done. If the window is full, it instead waits for room and returns nothing.
  // An error is one that kept the op from being issued.
  std::optional<absl::Status> TryWrite(std::string_view op,
                                       absl::Span<const Operand> others,
                                       const Attrs& attrs);
  // The same, until it has been issued or has failed.
  absl::Status Write(std::string_view op, absl::Span<const Operand> others,
                     const Attrs& attrs);

  // Makes the next read raise `error`, as if the worker had refused a write.
  void Refuse(const absl::Status& error);

  // What views have read since the last write, each under its own address.
  absl::flat_hash_map<const void*, Tensor>& reads() { return reads_; }

 private:
  std::optional<absl::Status> TryIssue(std::string_view op,
                                       absl::Span<const Operand> others,
                                       const Attrs& attrs,
                                       bool forgets_refusal);
  void RecoverIfReported();

  Tensor value_;
  uint64_t version_ = 0;
  absl::flat_hash_map<const void*, Tensor> reads_;
  // Marks the errors of refused writes, up to the first that is raised.
  uint64_t token_;
  absl::Status refusal_;  // From Refuse().
};

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_STORAGE_H_
