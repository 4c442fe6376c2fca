#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "nanobind/stl/string_view.h"
#include "python/native/apply.h"
#include "python/native/bindings.h"
#include "python/native/indexing.h"
#include "python/native/issue.h"

namespace farhand::internal::python {

namespace {

using Self = nb::pointer_and_handle<Array>;

struct Operator {
  const char* name;  // Without its underscores.
  std::string_view op;
};

constexpr auto kArithmeticOperators = std::to_array<Operator>({
    {"add", "add"},
    {"sub", "subtract"},
    {"mul", "multiply"},
    {"truediv", "divide"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "pow"},
    {"matmul", "matmul"},
    {"and", "bitwise_and"},
    {"or", "bitwise_or"},
    {"xor", "bitwise_xor"},
    {"lshift", "bitwise_left_shift"},
    {"rshift", "bitwise_right_shift"},
});
constexpr auto kComparisonOperators = std::to_array<Operator>({
    {"eq", "equal"},
    {"ne", "not_equal"},
    {"lt", "less"},
    {"le", "less_equal"},
    {"gt", "greater"},
    {"ge", "greater_equal"},
});
constexpr auto kUnaryOperators = std::to_array<Operator>(
    {{"neg", "negative"}, {"abs", "abs"}, {"invert", "bitwise_invert"}});

nb::object Wrap(Tensors outputs, bool gives_scalars = true) {
  const auto wrap = [&](Tensor& output) {
    Array array(std::move(output));
    return nb::cast(gives_scalars ? std::move(array).AsScalar()
                                  : std::move(array));
  };
  if (outputs.size() == 1) return wrap(outputs[0]);
  nb::list arrays;
  for (Tensor& output : outputs) arrays.append(wrap(output));
  return nb::tuple(arrays);
}

// Any other type gets the chance to do the operation itself.
bool IsOperand(std::string_view op, nb::handle self, nb::handle other) {
  PyObject* const raw = other.ptr();
  return AsArray(other) != nullptr || PyFloat_Check(raw) || PyLong_Check(raw) ||
         CallPackage("farhand._operands", "is_operand",
                     nb::make_tuple(op, self, other))
                 .ptr() == Py_True;
}

void BindOperators(nb::class_<Array>& type) {
  const auto bind = [&](const char* prefix, const Operator& it, auto compute) {
    type.def(
        absl::StrCat("__", prefix, it.name, "__").c_str(),
        [op = it.op, compute](Self self, nb::handle other) {
          return IsOperand(op, self.h, other) ? compute(op, self.h, other)
                                              : nb::not_implemented();
        },
        nb::is_operator());
  };
  const auto forward = [](std::string_view op, nb::handle a, nb::handle b) {
    return Wrap(Apply(op, {a, b}));
  };
  for (const Operator& it : kComparisonOperators) bind("", it, forward);
  for (const Operator& it : kArithmeticOperators) {
    bind("", it, forward);
    bind("r", it, [](std::string_view op, nb::handle a, nb::handle b) {
      return Wrap(Apply(op, {b, a}));
    });
    bind("i", it, [](std::string_view op, nb::handle a, nb::handle b) {
      if (AsArray(a)->is_scalar()) return Wrap(Apply(op, {a, b}));
      ApplyInPlace(op, a, b);
      return nb::borrow(a);
    });
  }
  for (const Operator& it : kUnaryOperators) {
    type.def(absl::StrCat("__", it.name, "__").c_str(),
             [op = it.op](Self self) { return Wrap(Apply(op, {self.h})); });
  }
  type.def("__pos__", &Array::Copy);
  type.attr("__hash__") = nb::none();
}

// As in NumPy, what is computed is a scalar, and what is created is an array.
bool GivesScalars(std::string_view op, absl::Span<const nb::handle> inputs) {
  if (inputs.empty()) return false;
  const Array* const first = AsArray(inputs[0]);
  return op != "cast" || (first != nullptr && first->is_scalar());
}

// apply(op, *inputs, device=None, **attrs)
nb::object ApplyByName(std::string_view op, const nb::args& inputs,
                       const SessionDevice* device, const nb::kwargs& attrs) {
  absl::InlinedVector<nb::handle, 4> handles;
  for (const nb::handle input : inputs) handles.push_back(input);
  return Wrap(Apply(op, handles, ToAttrs(attrs), device),
              GivesScalars(op, handles));
}

}  // namespace

void BindArray(nb::module_& module) {
  nb::class_<Array> type(module, "Array", nb::is_final(),
                         nb::is_weak_referenceable(),
                         "An array on a worker's device. Make one with "
                         "asarray(), zeros() and the like.");
  type.def_prop_ro(
          "dtype", [](const Array& x) { return FromDType(x.dtype()); },
          "The elements' type.")
      .def_prop_ro(
          "shape", [](const Array& x) { return FromShape(x.shape()); },
          "The size of each axis.")
      .def_prop_ro(
          "ndim", [](const Array& x) { return x.shape().size(); },
          "The number of axes.")
      .def_prop_ro(
          "size", [](const Array& x) { return NumElements(x.shape()); },
          "The number of elements.")
      .def_prop_ro("device", DeviceOf, "Where it lives.")
      .def("__getitem__", GetItem, nb::arg().none())
      .def("__setitem__", SetItem, nb::arg().none(), nb::arg().none());
  BindOperators(type);

  module.def("apply", ApplyByName, nb::arg("op"), nb::arg("inputs"),
             nb::arg("device").none() = nb::none(), nb::arg("attrs"));
  module.attr("apply_many") = module.attr("apply");
  module.def("copy", &Array::Copy);
  module.def("is_scalar", &Array::is_scalar);
  module.def("scatter",
             [](Array& x, const Array& positions, const Array& values) {
               x.Scatter(positions.Read(), values);
             });
  module.def("write_at", [](Array& x, std::string_view op, const Array& values,
                            const nb::args& subscript) {
    Tensors tensors;
    for (const nb::handle each : subscript)
      tensors.push_back(x.Apart(nb::cast<const Array&>(each)));
    x.WriteAt(op, values, tensors);
  });
  module.def("set_debug", [](bool on) { debug_origins = on; });
}

}  // namespace farhand::internal::python
