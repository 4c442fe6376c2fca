#include "python/native/indexing.h"

#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "python/native/convert.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::python {

namespace {

using Items = absl::InlinedVector<nb::handle, 4>;

bool IsEllipsis(nb::handle item) { return item.ptr() == Py_Ellipsis; }

// Arrays have __index__ too, and bool counts as a mask.
bool IsIntegerIndex(nb::handle item) {
  return !PyBool_Check(item.ptr()) && PyIndex_Check(item.ptr()) != 0 &&
         (PyLong_Check(item.ptr()) || !nb::hasattr(item.type(), "__len__"));
}

// Nothing unless the key is a basic one.
std::optional<Items> BasicItems(nb::handle key) {
  Items items;
  if (nb::isinstance<nb::tuple>(key)) {
    for (const nb::handle item : nb::borrow<nb::tuple>(key))
      items.push_back(item);
  } else {
    items.push_back(key);
  }
  const bool basic = std::ranges::all_of(items, [](nb::handle item) {
    return item.is_none() || IsEllipsis(item) || PySlice_Check(item.ptr()) ||
           IsIntegerIndex(item);
  });
  return basic ? std::optional(items) : std::nullopt;
}

int64_t Position(nb::handle item, size_t axis, int64_t size) {
  const int64_t index = AsIndex(item, PyExc_IndexError);
  if (index < -size || index >= size) {
    Raise(PyExc_IndexError,
          absl::StrCat("index ", index, " is out of bounds for axis ", axis,
                       " with size ", size));
  }
  return index < 0 ? index + size : index;
}

AxisRange RangeOf(nb::handle slice, int64_t size) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  SleepIfEnded([&] {  // A bound's __index__() may be Python code.
    if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) != 0)
      throw nb::python_error();
  });
  return AxisRange::FromSlice(start, stop, step, size);
}

View Select(const View& from, const Items& items) {
  const size_t ellipses = std::ranges::count_if(items, IsEllipsis);
  const size_t indexed = items.size() - ellipses -
                         std::ranges::count_if(items, &nb::handle::is_none);
  const size_t rank = from.shape.size();
  if (ellipses > 1)
    Raise(PyExc_IndexError, "an index can have only one ellipsis");
  if (indexed > rank) {
    Raise(PyExc_IndexError,
          absl::StrCat("too many indices: the array has ", rank, " axes, but ",
                       indexed, " were indexed"));
  }

  View to = from;
  size_t axis = 0;     // Of `from`: the next that an item applies to.
  size_t to_axis = 0;  // The same axis in `to`.
  for (const nb::handle item : items) {
    if (item.is_none()) {
      to.InsertAxis(to_axis++);
    } else if (IsEllipsis(item)) {
      axis += rank - indexed;
      to_axis += rank - indexed;
    } else if (PySlice_Check(item.ptr())) {
      to.Slice(to_axis++, RangeOf(item, from.shape[axis++]));
    } else {
      to.Index(to_axis, Position(item, axis, from.shape[axis]));
      ++axis;
    }
  }
  if (to.shape.size() > kMaxRank)
    Raise(PyExc_IndexError,
          absl::StrCat("an array can have at most ", kMaxRank, " axes"));
  return to;
}

}  // namespace

nb::object GetItem(nb::pointer_and_handle<Array> array, nb::handle key) {
  const std::optional<Items> items = BasicItems(key);
  if (!items)
    return CallPackage("farhand._indexing", "get",
                       nb::make_tuple(array.h, key));
  Array view = array.p->WithView(Select(array.p->view(), *items));
  // As in NumPy, a single element is a scalar and not a view.
  const bool element =
      view.shape().empty() && std::ranges::none_of(*items, IsEllipsis);
  return nb::cast(element ? view.Copy().AsScalar() : std::move(view));
}

void SetItem(nb::pointer_and_handle<Array> array, nb::handle key,
             nb::handle value) {
  const std::optional<Items> items = BasicItems(key);
  if (!items) {
    CallPackage("farhand._indexing", "put",
                nb::make_tuple(array.h, key, value));
    return;
  }
  Array view = array.p->WithView(Select(array.p->view(), *items));
  if (const Array* const source = AsArray(value)) return view.Write(*source);
  // NumPy checks a float that becomes an integer, and takes any number's truth.
  const bool needs_numpy =
      IsInteger(view.dtype())
          ? PyFloat_Check(value.ptr())
          : view.dtype() == DType::kBool && !PyBool_Check(value.ptr());
  if (const auto scalar =
          needs_numpy ? std::nullopt : AsScalar(value, IsInexact(view.dtype())))
    return view.Write(Operand(*scalar));
  view.Write(*AsArray(ToArray(value, &view, FromDType(view.dtype()))));
}

}  // namespace farhand::internal::python
