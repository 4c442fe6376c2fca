// Brings an op's matrices to LAPACK one at a time, column-major and, as NumPy
// does, in double precision.

#ifndef FARHAND_KERNELS_CPU_LAPACK_BATCH_H_
#define FARHAND_KERNELS_CPU_LAPACK_BATCH_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/status_macros.h"
#include "kernels/cpu/copy.h"
#include "kernels/kernel.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {

template <typename T>
struct Matrix {
  T& operator()(int64_t row, int64_t column = 0) const {
    return data[row + column * leading];
  }
  // Its first rows and columns.
  Matrix Corner(int height, int width) const {
    return {data, height, width, leading};
  }
  ArrayRef AsArray() const {
    return {reinterpret_cast<std::byte*>(data), kDTypeOf<T>, {1, leading}};
  }

  // Calls visit(row, column, element) for each.
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < rows; ++row)
        visit(row, column, (*this)(row, column));
    }
  }
  void SetToIdentity() const {
    ForEach([](int row, int column, T& element) {
      element = row == column ? 1 : 0;
    });
  }

  T* data;
  int rows;
  int columns;
  int leading;
};

// Stands at one item of a call's batch.
class LapackBatch {
 public:
  explicit LapackBatch(const KernelCall& call) : call_(call) {
    const auto last = BatchOf(call.inputs.back()->shape());
    shape_ = *BroadcastShapes(BatchOf(call.inputs[0]->shape()), last);
  }

  const Attrs& attrs() const { return call_.attrs; }
  size_t num_inputs() const { return call_.inputs.size(); }
  size_t num_outputs() const { return call_.outputs.size(); }

  // Moves to the next item, if there is one.
  bool Next() {
    buffers_used_ = 0;
    return ++item_ < NumElements(shape_) && !call_.team.IsCancelled();
  }

  // Uninitialized. Every item must ask for the same sizes in the same order.
  template <typename T>
  absl::StatusOr<Matrix<T>> New(int rows, int columns = 1) {
    if (buffers_used_ == buffers_.size()) {
      FARHAND_ASSIGN_OR_RETURN(
          BufferPtr buffer,
          call_.AllocateScratch(int64_t{sizeof(T)} * rows * columns));
      buffers_.push_back(std::move(buffer));
    }
    return Matrix<T>{reinterpret_cast<T*>(buffers_[buffers_used_++]->data()),
                     rows, columns, std::max(rows, 1)};
  }

  // A copy of this item of an input. A vector becomes a column.
  template <typename T>
  absl::StatusOr<Matrix<T>> Read(int input) {
    StridedTensor tensor = *call_.inputs[input];
    if (tensor.spec.rank() == 1) {
      tensor.spec.shape.push_back(1);
      tensor.layout.strides.push_back(0);
    }
    Shape whole = shape_;
    whole.insert(whole.end(), tensor.shape().end() - 2, tensor.shape().end());
    ArrayRef from = ArrayRef::Broadcast(tensor, whole);
    FARHAND_ASSIGN_OR_RETURN(const Matrix<T> matrix,
                             New<T>(static_cast<int>(whole.end()[-2]),
                                    static_cast<int>(whole.back())));
    if (NumElements(whole) == 0) return matrix;
    from.data +=
        LoopNest(shape_, {from}).OffsetsAt(item_)[0] * ByteWidth(from.dtype);
    from.strides.erase(from.strides.begin(), from.strides.end() - 2);
    Copy({matrix.rows, matrix.columns}, matrix.AsArray(), from);
    return matrix;
  }

  template <typename T>
  void Write(int output, const Matrix<T>& matrix) const {
    const StridedTensor& tensor = call_.outputs[output];
    Copy({matrix.rows, matrix.columns},
         {tensor.data() +
              item_ * matrix.rows * matrix.columns * ByteWidth(tensor.dtype()),
          tensor.dtype(),
          {matrix.columns, 1}},
         matrix.AsArray());
  }
  template <typename T>
  void WriteScalar(int output, T value) const {
    Write(output, Matrix<T>{&value, 1, 1, 1});
  }

 private:
  const KernelCall& call_;
  Shape shape_;
  int64_t item_ = -1;
  std::vector<BufferPtr> buffers_;
  size_t buffers_used_ = 0;
};

}  // namespace farhand::internal::cpu

#endif  // FARHAND_KERNELS_CPU_LAPACK_BATCH_H_
