// Ops that show their input's buffer in another layout.

#include <utility>

#include "base/errors.h"
#include "ops/families.h"
#include "ops/shape_rules.h"
#include "tensor/view.h"

namespace farhand::internal {
namespace {

// ---- reshape, contiguous ----

absl::StatusOr<OutputSpecs> ReshapeRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(
      Shape shape, ReshapedShape(*inputs[0], *FindAttr<Shape>(attrs, "shape")));
  return OutputSpecs{{inputs[0]->dtype, std::move(shape)}};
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

View Transposed(const View& input, const Attrs& attrs) {
  Shape axes = *FindAttr<Shape>(attrs, "axes");
  for (int64_t& axis : axes) axis += axis < 0 ? std::ssize(axes) : 0;
  return input.PickAxes(axes);
}

absl::StatusOr<OutputSpecs> TransposeRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  const Shape& axes = *FindAttr<Shape>(attrs, "axes");
  FARHAND_RETURN_IF_ERROR(NormalizeAxes(axes, inputs[0]->rank()).status());
  if (axes.size() != inputs[0]->shape.size()) {
    return Invalid("axes ", FormatShape(axes), " do not cover shape ",
                   FormatShape(inputs[0]->shape));
  }
  return OutputSpecs{
      {inputs[0]->dtype,
       Transposed(View::RowMajor(inputs[0]->shape), attrs).shape}};
}

std::optional<Layout> TransposeView(const StridedTensor& input,
                                    const Attrs& attrs,
                                    const TensorSpec& /*output*/) {
  return Transposed(View::Of(input), attrs).layout();
}

// ---- broadcast_to ----

absl::StatusOr<OutputSpecs> BroadcastRule(InputSpecs inputs,
                                          const Attrs& attrs) {
  const Shape& wanted = *FindAttr<Shape>(attrs, "shape");
  FARHAND_RETURN_IF_ERROR(CheckBroadcastsTo(inputs[0]->shape, wanted));
  return OutputSpecs{{inputs[0]->dtype, wanted}};
}

std::optional<Layout> BroadcastView(const StridedTensor& input,
                                    const Attrs& /*attrs*/,
                                    const TensorSpec& output) {
  return View::Of(input).BroadcastTo(output.shape).layout();
}

// ---- slice ----

AxisRange SliceAxis(const Attrs& attrs, size_t axis, int64_t size) {
  return AxisRange::FromSlice((*FindAttr<Shape>(attrs, "starts"))[axis],
                              (*FindAttr<Shape>(attrs, "stops"))[axis],
                              (*FindAttr<Shape>(attrs, "steps"))[axis], size);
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
  // The offset of an empty slice could lie outside the buffer.
  if (output.elements() == 0) return input.layout;
  View view = View::Of(input);
  for (size_t axis = 0; axis < FindAttr<Shape>(attrs, "steps")->size(); ++axis)
    view.Slice(axis, SliceAxis(attrs, axis, input.shape()[axis]));
  return view.layout();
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
