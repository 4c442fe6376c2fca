#ifndef FARHAND_PYTHON_NATIVE_ARRAY_H_
#define FARHAND_PYTHON_NATIVE_ARRAY_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "client/binding/binding.h"
#include "client/ops.h"
#include "python/native/host.h"
#include "python/native/storage.h"
#include "tensor/view.h"

namespace farhand::internal::python {

// A mutable array with NumPy's views, made of immutable tensors.
//
// An array starts as just a tensor. Once it is viewed or written, that becomes
// the value of a Storage, and each array that shares it is a View of that. A
// view costs nothing until it is read; then it keeps its tensor until the next
// write. A write gives the storage a new value, so ops that were issued before
// keep the old one.
//
// A write that the worker refuses leaves the elements as they were. Reads fail
// with its error until Python has seen that once, and then work again.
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
  Session session() const { return binding::SessionOf(Base()); }

  // Whether it stands for one of NumPy's scalars, which `+=` replaces and does
  // not change. AsScalar() makes a 0-d array one, and passes any other on.
  bool is_scalar() const { return is_scalar_; }
  Array AsScalar() &&;

  // Its present value.
  Tensor Read() const;
  Array Copy() const;

  // Where it lies in its storage.
  const View& view();
  // An array that shows other elements of the same storage.
  Array WithView(View view, bool writable = true);

  // `value` is cast and broadcast to fit.
  void Write(const Operand& value);
  void Write(const Array& source);
  // `*this op= operand` in one step, for one of kCombinableOps, computed in
  // `dtype`. A null operand is this array; any other must be on its device. The
  // op must not fail over what is in the data. Returns false if the worker is
  // too old for it.
  bool Combine(std::string_view op, const Tensor* operand, DType dtype);
  // Changes with every write to its storage.
  uint64_t version();
  // Writes `result`, unless there has been a write since `version`. It then
  // returns false.
  bool WriteResult(const Tensor& result, uint64_t version);
  // Writes through one of the ops in ops/index_ops.cc. The indices or the mask
  // in `subscript` must be on this array's device.
  void WriteAt(std::string_view op, const Array& values,
               absl::Span<const Tensor> subscript);
  // Writes to the storage's elements at these row-major positions.
  void Scatter(const Tensor& positions, const Array& values);

  // Whether the two are the same elements of one storage.
  bool IsSameView(const Array& other) const;
  // The value of `source`, in a buffer other than this storage's.
  Tensor Apart(const Array& source) const;
  // A tensor with its dtype and device, though not its shape.
  const Tensor& Base() const;

 private:
  struct Alias;

  explicit Array(std::unique_ptr<Alias> alias);

  bool CoversStorage() const;
  Storage& StorageToWrite();
  // `value` with this dtype and device, less leading axes of size 1 beyond
  // `rank`.
  Tensor Fitted(const Operand& value, size_t rank) const;
  Attrs ViewAsAttrs();

  // Only one of these is set.
  ParentOnly<Tensor> value_;
  ParentOnly<std::unique_ptr<Alias>> alias_;
  bool is_scalar_ = false;
};

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_ARRAY_H_
