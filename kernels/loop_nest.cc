#include "kernels/loop_nest.h"

namespace farhand::internal {
namespace {

void Step(LoopNest::Offsets& offsets, const LoopNest::Loop& loop,
          int64_t steps) {
  for (int i = 0; i < LoopNest::kMaxArrays; ++i)
    offsets[i] += steps * loop.strides[i];
}

bool IsSet(const std::atomic<bool>* flag) {
  return flag != nullptr && flag->load(std::memory_order_relaxed);
}

}  // namespace

LoopNest::LoopNest(absl::Span<const int64_t> shape,
                   absl::Span<const ArrayRef> arrays) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Loop loop = {shape[axis], {}};
    for (size_t i = 0; i < arrays.size(); ++i)
      loop.strides[i] = arrays[i].strides[axis];
    Nest(loop);
  }
}

void LoopNest::Nest(const Loop& loop) {
  if (loop.size == 1) return;
  Loop& outer = loops_.back();
  Offsets span = {};
  Step(span, loop, loop.size);
  if (outer.size == 1 || outer.strides == span) {
    outer = {outer.size * loop.size, loop.strides};
  } else {
    loops_.push_back(loop);
  }
}

int64_t LoopNest::iterations() const {
  int64_t count = 1;
  for (const Loop& loop : loops_) count *= loop.size;
  return count;
}

LoopNest::Offsets LoopNest::OffsetsAt(int64_t iteration) const {
  Offsets offsets = {};
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    Step(offsets, *loop, iteration % loop->size);
    iteration /= loop->size;
  }
  return offsets;
}

void LoopNest::ForEachRun(int64_t begin, int64_t end,
                          absl::FunctionRef<void(const Offsets&, int64_t)> run,
                          const std::atomic<bool>* stop) const {
  if (begin >= end) return;
  Shape index(loops_.size(), 0);
  Offsets offsets = {};
  for (int64_t level = std::ssize(loops_) - 1, rest = begin; rest > 0;
       rest /= loops_[level--].size)
    Step(offsets, loops_[level], index[level] = rest % loops_[level].size);

  while (!IsSet(stop)) {
    const int64_t size = std::min(inner().size - index.back(), end - begin);
    run(offsets, size);
    begin += size;
    if (begin == end) return;
    size_t level = loops_.size() - 1;
    do {
      Step(offsets, loops_[level], -std::exchange(index[level], 0));
      --level;
    } while (index[level] + 1 == loops_[level].size);
    ++index[level];
    Step(offsets, loops_[level], 1);
  }
}

void LoopNest::ForEachRow(absl::FunctionRef<void(const Offsets&)> row,
                          const std::atomic<bool>* stop) const {
  ForEachRun(
      0, iterations(),
      [&](const Offsets& offsets, int64_t /*size*/) { row(offsets); }, stop);
}

void LoopNest::ForEachIn(int64_t begin, int64_t end,
                         absl::FunctionRef<void(const Offsets&)> visit,
                         const std::atomic<bool>* stop) const {
  ForEachRun(
      begin, end,
      [&](Offsets offsets, int64_t size) {
        for (int64_t i = 0; i < size && !IsSet(stop);
             ++i, Step(offsets, inner(), 1))
          visit(offsets);
      },
      stop);
}

}  // namespace farhand::internal
