// A worker's store: its published names, and its files.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/native/array.h"
#include "python/native/bindings.h"
#include "python/native/connection.h"
#include "python/native/issue.h"

namespace farhand::internal::python {
namespace {

// The package sets the deadline around the whole call, through within().
template <typename Call>
auto Await(const Call& call) {
  return OrRaise(Waiter().RunLong(call));
}

WorkerFile FileAt(const nb::bytes& path, bool to_load) {
  const std::string_view text(path.c_str(), path.size());
  return {text, OrRaise(to_load ? FormatToLoad(text) : FormatOfPath(text))};
}

// The start, stop and step of a slice.
using SliceParts = std::tuple<int64_t, int64_t, int64_t>;

std::optional<Range> ToRange(const std::optional<SliceParts>& slice) {
  if (!slice.has_value()) return std::nullopt;
  const auto [start, stop, step] = *slice;
  return Range{start, stop, step};
}

NamedTensors ToTensors(const nb::dict& arrays) {
  NamedTensors tensors;
  for (const auto [name, array] : arrays)
    tensors[nb::cast<std::string>(name)] = nb::cast<const Array&>(array).Read();
  return tensors;
}

// A worker loads a file in Fortran order as a column-major tensor. An Array's
// storage must be row-major, so it is that tensor's transpose.
Array FromFile(const Tensor& tensor) {
  if (!binding::MaybeStrided(tensor)) return Array(tensor);
  Tensor transposed = Issue([&] { return Transpose(tensor); });
  OrRaise(transposed.status());
  return Array(std::move(transposed))
      .WithView(View::ColumnMajor(tensor.shape()));
}

nb::dict ToArrays(const NamedTensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors)
    arrays[nb::cast(name)] = FromFile(tensor);
  return arrays;
}

void BindNames(nb::module_& module) {
  module.def("publish", [](const Connection& in, const nb::dict& arrays) {
    Await([&, tensors = ToTensors(arrays)] {
      return binding::Publish(*in.session, tensors);
    });
  });
  module.def("lookup", [](const Connection& in, const std::string& name) {
    return Array(
        Await([&] { return binding::Lookup(*in.session, {name}); }).at(name));
  });
  module.def("unpublish", [](const Connection& in, const std::string& name) {
    Await([&] { return binding::Unpublish(*in.session, {name}); });
  });
  module.def("names", [](const Connection& in) {
    nb::list names;
    for (const PublishedTensor& each :
         Await([&] { return binding::ListNames(*in.session, ""); }))
      names.append(each.name);
    return names;
  });
}

void BindFiles(nb::module_& module) {
  module.def(
      "is_npy",
      [](const nb::bytes& path, bool to_load) {
        return FileAt(path, to_load).format == FileFormat::kNpy;
      },
      nb::arg(), nb::arg("to_load"));
  module.def("keys_of", [](const Connection& in, const nb::bytes& path,
                           const SessionDevice& on) {
    return Await([&, file = FileAt(path, /*to_load=*/true)] {
      return binding::KeysOf(*in.session, file, on.device);
    });
  });
  module.def(
      "load",
      [](const Connection& in, const nb::bytes& path, const SessionDevice& on,
         const std::optional<std::vector<std::string>>& keys,
         const std::optional<SliceParts>& rows) {
        return ToArrays(Await([&, file = FileAt(path, /*to_load=*/true)] {
          return binding::Load(*in.session, file, on.device, keys,
                               ToRange(rows));
        }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("save", [](const Connection& in, const nb::bytes& path,
                        const nb::dict& arrays) {
    Await([&, file = FileAt(path, /*to_load=*/false),
           tensors = ToTensors(arrays)] {
      return binding::Save(*in.session, file, tensors);
    });
  });
}

}  // namespace

void BindNamesAndFiles(nb::module_& module) {
  BindNames(module);
  BindFiles(module);
}

}  // namespace farhand::internal::python
