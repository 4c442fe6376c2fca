// Ops that show their input's buffer in another layout.

#include <algorithm>
#include <limits>

#include "base/errors.h"
#include "ops/families.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

// ---- reshape, contiguous ----

absl::StatusOr<OutputSpecs> ReshapeRule(InputSpecs inputs, const Attrs& attrs) {
  const Shape& wanted = *FindAttr<Shape>(attrs, "shape");
  TensorSpec output = {inputs[0]->dtype, wanted};
  const auto inferred = std::ranges::find(output.shape, -1);
  if (inferred != output.shape.end()) *inferred = 1;
  FARHAND_RETURN_IF_ERROR(output.Validate());
  const bool ambiguous =
      inferred != output.shape.end() && output.elements() == 0;
  if (inferred != output.shape.end() && !ambiguous)
    *inferred = inputs[0]->elements() / output.elements();
  if (ambiguous || output.elements() != inputs[0]->elements()) {
    return Invalid("cannot turn shape ", FormatShape(inputs[0]->shape),
                   " into ", FormatShape(wanted));
  }
  return OutputSpecs{output};
}

absl::StatusOr<OutputSpecs> SameSpec(InputSpecs inputs,
                                     const Attrs& /*attrs*/) {
  return OutputSpecs{*inputs[0]};
}

std::optional<Layout> RowMajorView(const StridedTensor& input,
                                   const Attrs& /*attrs*/,
                                   const TensorSpec& output) {
  if (!input.IsRowMajor()) return std::nullopt;
  return Layout{RowMajorStrides(output.shape), input.layout.offset};
}

// ---- transpose ----

Shape Permute(const Shape& values, const Attrs& attrs) {
  Shape permuted;
  for (const int64_t axis : *FindAttr<Shape>(attrs, "axes")) {
    permuted.push_back(values[axis < 0 ? axis + std::ssize(values) : axis]);
  }
  return permuted;
}

absl::StatusOr<OutputSpecs> TransposeRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  const Shape& axes = *FindAttr<Shape>(attrs, "axes");
  FARHAND_RETURN_IF_ERROR(NormalizeAxes(axes, inputs[0]->rank()).status());
  if (axes.size() != inputs[0]->shape.size()) {
    return Invalid("axes ", FormatShape(axes), " do not cover shape ",
                   FormatShape(inputs[0]->shape));
  }
  return OutputSpecs{{inputs[0]->dtype, Permute(inputs[0]->shape, attrs)}};
}

std::optional<Layout> TransposeView(const StridedTensor& input,
                                    const Attrs& attrs,
                                    const TensorSpec& /*output*/) {
  return Layout{Permute(input.strides(), attrs), input.layout.offset};
}

// ---- broadcast_to ----

absl::StatusOr<OutputSpecs> BroadcastRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  const Shape& wanted = *FindAttr<Shape>(attrs, "shape");
  if (const auto shape = BroadcastShapes(inputs[0]->shape, wanted);
      !shape.ok() || *shape != wanted) {
    return Invalid("shape ", FormatShape(inputs[0]->shape),
                   " does not broadcast to ", FormatShape(wanted));
  }
  return OutputSpecs{{inputs[0]->dtype, wanted}};
}

std::optional<Layout> BroadcastView(const StridedTensor& input,
                                    const Attrs& /*attrs*/,
                                    const TensorSpec& output) {
  return Layout{BroadcastStrides(input, output.shape), input.layout.offset};
}

// ---- slice ----

struct AxisSlice {
  int64_t first;
  int64_t count;
  int64_t step;
};

// As in Python: negative bounds count from the end, and all are clamped. A
// slice of under two elements gets step 1, so that no stride can overflow.
AxisSlice SliceAxis(const Attrs& attrs, size_t axis, int64_t size) {
  const int64_t step = std::max((*FindAttr<Shape>(attrs, "steps"))[axis],
                                -std::numeric_limits<int64_t>::max());
  const auto bound = [&](std::string_view name) {
    const int64_t given = (*FindAttr<Shape>(attrs, name))[axis];
    const int64_t low = step > 0 ? 0 : -1;
    return std::clamp(given < 0 ? given + size : given, low, size + low);
  };
  const int64_t first = bound("starts");
  const int64_t distance =
      step > 0 ? bound("stops") - first : first - bound("stops");
  if (distance <= 0) return {0, 0, 1};
  const int64_t count = (distance - 1) / std::abs(step) + 1;
  return {first, count, count > 1 ? step : 1};
}

absl::StatusOr<OutputSpecs> SliceRule(InputSpecs inputs, const Attrs& attrs) {
  const Shape& steps = *FindAttr<Shape>(attrs, "steps");
  if (FindAttr<Shape>(attrs, "starts")->size() != steps.size() ||
      FindAttr<Shape>(attrs, "stops")->size() != steps.size()) {
    return Invalid("starts, stops and steps differ in length");
  }
  TensorSpec output = *inputs[0];
  if (steps.size() > output.shape.size()) {
    return Invalid(steps.size(), " ranges are too many for shape ",
                   FormatShape(output.shape));
  }
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    if (steps[axis] == 0) return Invalid("the step of axis ", axis, " is zero");
    output.shape[axis] = SliceAxis(attrs, axis, output.shape[axis]).count;
  }
  return OutputSpecs{output};
}

std::optional<Layout> SliceView(const StridedTensor& input, const Attrs& attrs,
                                const TensorSpec& output) {
  Layout layout = input.layout;
  if (output.elements() == 0)
    return layout;  // An offset could leave the buffer.
  for (size_t axis = 0; axis < FindAttr<Shape>(attrs, "steps")->size();
       ++axis) {
    const AxisSlice slice = SliceAxis(attrs, axis, input.shape()[axis]);
    layout.offset += slice.first * layout.strides[axis];
    layout.strides[axis] *= slice.step;
  }
  return layout;
}

// ---- as_strided ----

absl::StatusOr<OutputSpecs> StridedRule(InputSpecs inputs, const Attrs& attrs) {
  const TensorSpec& input = *inputs[0];
  if (input.rank() != 1)
    return Invalid("the input must be a vector, not of shape ",
                   FormatShape(input.shape));
  FARHAND_RETURN_IF_ERROR(
      RegionAttrs(attrs, input.dtype, input.elements()).status());
  return OutputSpecs{{input.dtype, *FindAttr<Shape>(attrs, "shape")}};
}

std::optional<Layout> StridedView(const StridedTensor& input,
                                  const Attrs& attrs,
                                  const TensorSpec& /*output*/) {
  Layout layout = *RegionAttrs(attrs, input.dtype(), input.spec.elements());
  for (int64_t& stride : layout.strides) stride *= input.strides()[0];
  layout.offset = input.layout.offset + layout.offset * input.strides()[0];
  return layout;
}

}  // namespace

std::vector<OpDef> ViewOps() {
  const auto ints = [](std::string_view name) {
    return AttrDef{name, AttrDef::Type::kInts};
  };
  return {
      {.name = "reshape",
       .attrs = {ints("shape")},
       .rule = ReshapeRule,
       .view = RowMajorView,
       .may_copy = true},
      {.name = "contiguous",
       .rule = SameSpec,
       .view = RowMajorView,
       .may_copy = true},
      {.name = "transpose",
       .attrs = {ints("axes")},
       .rule = TransposeRule,
       .view = TransposeView},
      {.name = "broadcast_to",
       .attrs = {ints("shape")},
       .rule = BroadcastRule,
       .view = BroadcastView},
      {.name = "slice",
       .attrs = {ints("starts"), ints("stops"), ints("steps")},
       .rule = SliceRule,
       .view = SliceView},
      {.name = "as_strided",
       .attrs = {ints("shape"),
                 ints("strides"),
                 {"offset", AttrDef::Type::kInt}},
       .rule = StridedRule,
       .view = StridedView},
  };
}

}  // namespace farhand::internal
