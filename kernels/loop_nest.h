#ifndef FARHAND_KERNELS_LOOP_NEST_H_
#define FARHAND_KERNELS_LOOP_NEST_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// Elements in some device's memory, less their shape, which goes beside it.
struct ArrayRef {
  static ArrayRef Of(const StridedTensor& tensor) {
    return {tensor.data(), tensor.dtype(), tensor.strides()};
  }
  static ArrayRef Broadcast(const StridedTensor& tensor,
                            absl::Span<const int64_t> shape) {
    return {tensor.data(), tensor.dtype(), BroadcastStrides(tensor, shape)};
  }

  std::byte* data;
  DType dtype;
  Strides strides;
};

// The loops that walk up to four arrays of one shape together, in row-major
// order. Axes that can be walked as one are merged, so that contiguous arrays
// take a single loop.
class LoopNest {
 public:
  static constexpr int kMaxArrays = 4;
  // One number for each array, in elements.
  using Offsets = std::array<int64_t, kMaxArrays>;

  struct Loop {
    int64_t size;
    Offsets strides;
  };

  LoopNest() = default;
  LoopNest(absl::Span<const int64_t> shape, absl::Span<const ArrayRef> arrays);

  // Adds a loop inside the others.
  void Nest(const Loop& loop);

  // Outermost first. There is always one.
  absl::Span<const Loop> loops() const { return loops_; }
  const Loop& inner() const { return loops_.back(); }
  int64_t iterations() const;
  Offsets OffsetsAt(int64_t iteration) const;

  // Calls `run` for each stretch of the inner loop among the iterations from
  // `begin` up to `end`, with its length. Returns early once `stop` is set.
  void ForEachRun(int64_t begin, int64_t end,
                  absl::FunctionRef<void(const Offsets&, int64_t)> run,
                  const std::atomic<bool>* stop = nullptr) const;

  // Likewise for all iterations, and so for whole runs of the inner loop.
  void ForEachRow(absl::FunctionRef<void(const Offsets&)> row,
                  const std::atomic<bool>* stop = nullptr) const;

  // Likewise these call `visit` for every iteration.
  void ForEachIn(int64_t begin, int64_t end,
                 absl::FunctionRef<void(const Offsets&)> visit,
                 const std::atomic<bool>* stop = nullptr) const;
  void ForEach(absl::FunctionRef<void(const Offsets&)> visit,
               const std::atomic<bool>* stop = nullptr) const {
    ForEachIn(0, iterations(), visit, stop);
  }

 private:
  absl::InlinedVector<Loop, 4> loops_ = {Loop{1, {}}};
};

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_LOOP_NEST_H_
