// Functions that make views of an array. They issue no op. tensor/view.h has
// the arithmetic, and farhand._views the names and checks that NumPy has.

#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "ops/shape_rules.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace farhand::internal::python {
namespace {

// `axes` has numbers of axes, which may count from the end, and None for a new
// axis.
Array PickAxes(Array& x, nb::handle axes) {
  const int rank = static_cast<int>(x.shape().size());
  Shape picked;
  for (const nb::handle axis : axes) {
    picked.push_back(
        axis.is_none()
            ? View::kNewAxis
            : OrRaise(NormalizeAxis(AsIndex(axis, PyExc_ValueError), rank)));
  }
  return x.WithView(x.view().PickAxes(picked));
}

Array Broadcast(Array& x, nb::handle shape) {
  const Shape wanted = ToShape(shape);
  OrRaise(CheckBroadcastsTo(x.shape(), wanted));
  return x.WithView(x.view().BroadcastTo(wanted), /*writable=*/false);
}

Array Diagonal(Array& x, bool writable) {
  if (x.shape().size() < 2)
    Raise(PyExc_ValueError, "a diagonal needs at least two axes");
  return x.WithView(x.view().Diagonal(), writable);
}

// None if the elements would have to be copied.
nb::object TryReshape(Array& x, nb::handle shape) {
  const Shape wanted = ToShape(shape);
  const absl::StatusOr<Shape> sizes =
      ReshapedShape({x.dtype(), x.shape()}, wanted);
  if (!sizes.ok()) {
    // A shape that is too large is named as such, and the rest in NumPy's
    // words.
    if (std::ranges::all_of(wanted, [](int64_t size) { return size >= 0; }))
      OrRaise(TensorSpec{x.dtype(), wanted}.Validate());
    Raise(PyExc_ValueError,
          absl::StrCat("cannot reshape an array of shape ",
                       FormatShape(x.shape()), " into ", FormatShape(wanted)));
  }
  std::optional<View> view = x.view().Reshape(*sizes);
  return view ? nb::cast(x.WithView(*std::move(view))) : nb::none();
}

}  // namespace

void BindViews(nb::module_& module) {
  module.def("pick_axes", PickAxes);
  module.def("broadcast", Broadcast);
  module.def("diagonal", Diagonal);
  module.def("try_reshape", TryReshape);
  module.def("layout", [](Array& x) {
    return nb::make_tuple(FromShape(x.view().strides), x.view().offset);
  });
  module.def(
      "strided_view",
      [](Array& x, nb::handle shape, nb::handle strides, int64_t offset,
         bool writable) {
        return x.WithView({ToShape(shape), ToShape(strides), offset}, writable);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("writable") = false);
}

}  // namespace farhand::internal::python
