#include "kernels/gemm_plan.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace farhand::internal {
namespace {

// A GPU copies about this much in the time that one more call takes.
constexpr double kBytesWorthACall = 4 << 20;

// An operand, with as many batch axes as the output and then two more.
struct Stack {
  // A vector lacks the matrix axis `implied_axis`, which is 0 or 1.
  Stack(const PlannedInput& input, int implied_axis, int batch_rank)
      : pending(input.value == nullptr),
        shape(input.spec.shape),
        strides(pending ? RowMajorStrides(shape) : input.value->strides()) {
    const auto insert_axes = [&](int at, size_t count) {
      shape.insert(shape.begin() + at, count, 1);
      strides.insert(strides.begin() + at, count, 0);
    };
    if (shape.size() == 1) insert_axes(implied_axis, 1);
    insert_axes(0, batch_rank + 2 - shape.size());
    for (int axis = 0; axis < batch_rank; ++axis) {
      if (shape[axis] == 1) strides[axis] = 0;
    }
  }

  bool pending;  // If so, the strides are a guess.
  Shape shape;
  Strides strides;
};

// One way for the GEMM to read an operand.
struct Reading {
  Strides strides;
  Shape copied;  // The shape of the copy. Empty if it is read in place.
  int64_t copied_elements = 0;
};

class GemmPlanner {
 public:
  GemmPlanner(const PlannedInput& a, const PlannedInput& b)
      : width_(ByteWidth(a.spec.dtype)),
        batch_rank_(std::max({a.spec.rank(), b.spec.rank(), 2}) - 2),
        a_(a, 0, batch_rank_),
        b_(b, 1, batch_rank_) {
    for (int axis = 0; axis < batch_rank_; ++axis)
      c_shape_.push_back(std::max(a_.shape[axis], b_.shape[axis]));
    c_shape_.push_back(a_.shape[batch_rank_]);
    c_shape_.push_back(b_.shape.back());
  }

  // The most elements that a plan may copy.
  int64_t Budget() const {
    return NumElements(a_.shape) + NumElements(b_.shape) +
           NumElements(c_shape_);
  }

  // Weighs calls against copying.
  std::optional<GemmPlan> Best() const {
    std::optional<GemmPlan> best;
    double least_cost = 0;
    const Readings readings_of_b = ReadingsOfB();
    for (const Reading& a : ReadingsOfA()) {
      for (const Reading& b : readings_of_b) {
        const int64_t copied = a.copied_elements + b.copied_elements;
        if (copied > Budget()) continue;
        std::optional<GemmPlan> plan = Plan(a, b);
        if (!plan) continue;
        const double cost =
            static_cast<double>(copied * width_) +
            static_cast<double>(plan->calls.iterations()) * kBytesWorthACall;
        if (best && cost >= least_cost) continue;
        best = std::move(plan);
        least_cost = cost;
      }
    }
    return best;
  }

  // The common case, which needs no search: one call, and no copies.
  std::optional<GemmPlan> InPlace() const {
    std::optional<GemmPlan> plan = Plan({a_.strides}, {b_.strides});
    return plan && plan->calls.iterations() == 1 ? plan : std::nullopt;
  }

 private:
  using Readings = absl::InlinedVector<Reading, 4>;

  // The first of the innermost batch axes that b's shape broadcasts over.
  int FirstFoldableAxis() const {
    int axis = batch_rank_;
    while (axis > 0 && b_.shape[axis - 1] == 1) --axis;
    return axis;
  }

  // Whether b repeats along the innermost batch axis that is longer than 1.
  bool MayFold() const {
    int axis = batch_rank_ - 1;
    while (axis >= 0 && c_shape_[axis] == 1) --axis;
    return axis >= 0 && b_.strides[axis] == 0;
  }

  Readings ReadingsOfA() const {
    // Only row-major matrices can be stacked into a taller one.
    return ReadingsOf(a_, batch_rank_, /*may_be_transposed=*/!MayFold());
  }

  Readings ReadingsOfB() const {
    return ReadingsOf(b_, FirstFoldableAxis(), /*may_be_transposed=*/true);
  }

  // In place; a copy that leaves out repeated matrices; a copy of the whole
  // operand; and one that is broadcast over the first `expanded_axes`.
  Readings ReadingsOf(const Stack& stack, int expanded_axes,
                      bool may_be_transposed) const {
    Shape distinct = stack.shape;
    Shape expanded = stack.shape;
    for (int axis = 0; axis < batch_rank_; ++axis) {
      if (stack.strides[axis] == 0) distinct[axis] = 1;
      if (axis < expanded_axes) expanded[axis] = c_shape_[axis];
    }
    // A copy that keeps the order of the elements reads memory faster.
    const bool transposed =
        may_be_transposed &&
        std::abs(stack.strides[batch_rank_]) < std::abs(stack.strides.back());
    Readings readings;
    if (!stack.pending) readings.push_back({stack.strides});
    readings.push_back(CopyAs(distinct, transposed));
    if (stack.shape != distinct)
      readings.push_back(CopyAs(stack.shape, transposed));
    if (expanded != stack.shape && FitsBudget(expanded))
      readings.push_back(CopyAs(expanded, transposed));
    return readings;
  }

  // The product of the sizes might overflow, so this divides instead.
  bool FitsBudget(const Shape& shape) const {
    int64_t room = Budget();
    for (const int64_t size : shape) room /= size;
    return room > 0;
  }

  Reading CopyAs(const Shape& shape, bool transposed) const {
    Strides strides = RowMajorStrides(shape);
    for (int axis = 0; axis < batch_rank_; ++axis) {
      if (shape[axis] == 1) strides[axis] = 0;
    }
    if (transposed) {
      strides[batch_rank_] = 1;
      strides.back() = shape[batch_rank_];
    }
    return {std::move(strides), shape, NumElements(shape)};
  }

  // Nothing if BLAS cannot read the operands in these ways.
  std::optional<GemmPlan> Plan(const Reading& a, const Reading& b) const {
    GemmPlan plan = {
        .m = c_shape_[batch_rank_], .n = c_shape_.back(), .k = a_.shape.back()};
    const std::optional<BlasLayout> a_layout = BlasLayout::Of(
        a.strides[batch_rank_], a.strides.back(), plan.m, plan.k);
    const std::optional<BlasLayout> b_layout = BlasLayout::Of(
        b.strides[batch_rank_], b.strides.back(), plan.k, plan.n);
    if (!a_layout || !b_layout) return std::nullopt;
    plan.a = {CopyFor(a_, a), *a_layout};
    plan.b = {CopyFor(b_, b), *b_layout};

    const Strides c_strides = RowMajorStrides(c_shape_);
    LoopNest nest;
    for (int axis = 0; axis < batch_rank_; ++axis) {
      if (a.strides[axis] < 0 || b.strides[axis] < 0) return std::nullopt;
      nest.Nest({c_shape_[axis],
                 {a.strides[axis], b.strides[axis], c_strides[axis]}});
    }
    absl::Span<const LoopNest::Loop> loops = nest.loops();
    if (FoldIntoRows(loops.back(), a, plan)) loops.remove_suffix(1);

    // The longest loop is the batch, which leaves the fewest calls.
    plan.batch = {1, {0, 0, plan.m * plan.n}};
    for (LoopNest::Loop loop : loops) {
      if (loop.size > plan.batch.size) std::swap(loop, plan.batch);
      plan.calls.Nest(loop);
    }
    return plan;
  }

  // Makes the matrices of `a` along the innermost batch loop into one, if they
  // all meet the same matrix of b and their rows are evenly spaced.
  bool FoldIntoRows(const LoopNest::Loop& loop, const Reading& a,
                    GemmPlan& plan) const {
    const int64_t row_stride =
        plan.m == 1 ? loop.strides[0] : a.strides[batch_rank_];
    if (loop.strides[1] != 0 || loop.strides[0] != plan.m * row_stride)
      return false;
    const std::optional<BlasLayout> layout = BlasLayout::Of(
        row_stride, a.strides.back(), loop.size * plan.m, plan.k);
    if (!layout) return false;
    plan.m *= loop.size;
    plan.a.layout = *layout;
    return true;
  }

  static std::optional<GemmPlan::Copy> CopyFor(const Stack& stack,
                                               const Reading& reading) {
    if (reading.copied.empty()) return std::nullopt;
    GemmPlan::Copy copy = {reading.copied, stack.strides, reading.strides};
    // Walks the copy in the order of its memory.
    if (copy.to.back() != 1) {
      for (Shape* const axes : {&copy.shape, &copy.from, &copy.to})
        std::swap(axes->end()[-2], axes->back());
    }
    return copy;
  }

  const int64_t width_;
  const int batch_rank_;
  const Stack a_;
  const Stack b_;
  Shape c_shape_;
};

}  // namespace

std::optional<GemmPlan> GemmPlan::For(const StridedTensor& a,
                                      const StridedTensor& b) {
  const GemmPlanner planner({a.spec, &a}, {b.spec, &b});
  std::optional<GemmPlan> plan = planner.InPlace();
  return plan ? plan : planner.Best();
}

int64_t GemmScratchBytes(const PlannedInput& a, const PlannedInput& b) {
  if (a.spec.elements() == 0 || b.spec.elements() == 0) return 0;
  const GemmPlanner planner(a, b);
  const bool pending = a.value == nullptr || b.value == nullptr;
  if (!pending && planner.InPlace()) return 0;

  // This plan copies each pending input, which any layout allows. So if it
  // makes a single call, the plan for the real layouts copies no more.
  const std::optional<GemmPlan> plan = planner.Best();
  if (!plan) return 0;
  int64_t elements = 0;
  for (const GemmPlan::Operand* operand : {&plan->a, &plan->b})
    elements += operand->copy ? NumElements(operand->copy->shape) : 0;
  if (pending && plan->calls.iterations() > 1) elements = planner.Budget();
  return elements * ByteWidth(a.spec.dtype);
}

}  // namespace farhand::internal
