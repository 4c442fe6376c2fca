#ifndef FARHAND_PYTHON_NATIVE_ARRAY_H_
#define FARHAND_PYTHON_NATIVE_ARRAY_H_

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "client/ops.h"
#include "client/session_core.h"
#include "python/native/host.h"

namespace farhand::internal::python {

// A mutable array with NumPy's views, made of immutable tensors.
//
// An array starts as just a tensor. Once it is viewed or written, that becomes
// the value of a Storage, and each array that shares it is a region of that. A
// view costs nothing until it is read; then it keeps its tensor until the next
// write. A write gives the storage a new value, so ops that were issued before
// keep the old one.
//
// The GIL guards it. Methods that issue ops may release that, and may raise.
class Array {
 public:
  explicit Array(Tensor value);
  Array(Array&&) noexcept;
  ~Array();

  DType dtype() const { return Base().dtype(); }
  const Shape& shape() const;
  Device device() const { return Base().device(); }
  const std::shared_ptr<SessionCore>& session() const {
    return SessionCore::Of(Base());
  }

  // Its present value.
  Tensor Read() const;
  Array Copy() const;

  // Where it lies in its storage.
  const Region& region();
  // Another region of the same storage.
  Array View(Region region, bool writable = true);

  // `value` is cast and broadcast to fit.
  void Write(const Operand& value);
  void Write(const Array& source);
  // Changes with every write to its storage.
  uint64_t version();
  // Takes over a fresh tensor of its own dtype, shape and device, unless there
  // has been a write since `version`. It then returns false.
  bool Replace(Tensor value, uint64_t version);
  // Writes to the storage's elements at these row-major positions.
  void Scatter(const Tensor& positions, const Array& values);

 private:
  struct Storage;
  struct Window;

  explicit Array(std::unique_ptr<Window> window);

  const Tensor& Base() const;
  bool CoversStorage() const;
  Storage& StorageToWrite();
  // `value` with this dtype and device, less leading axes of size 1 beyond
  // `rank`.
  Tensor Fitted(const Operand& value, size_t rank) const;
  // The value of `source`, in a buffer other than this storage's.
  Tensor Apart(const Array& source) const;
  // Runs `attempt` with the GIL held throughout, so that other threads never
  // see a write half done. If the window is full, waits and returns false.
  bool TryUpdate(const Tensor& values,
                 absl::FunctionRef<absl::Status(Tensor&)> attempt);
  bool TryAssign(const Tensor& values);

  // Only one of these is set.
  ParentOnly<Tensor> value_;
  ParentOnly<std::unique_ptr<Window>> window_;
};

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_ARRAY_H_
