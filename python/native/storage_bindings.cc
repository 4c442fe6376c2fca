// Names and files.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/deadline_scope.h"
#include "python/native/array.h"
#include "python/native/bindings.h"
#include "python/native/connection.h"
#include "python/native/issue.h"

namespace farhand::internal::python {
namespace {

// The package sets the deadline around the whole call, through within().
template <typename Call>
auto Await(const Call& call) {
  return OrRaise(
      Waiter().RunLong([&] { return call(DeadlineScope::Current()); }));
}

SessionCore::File FileAt(const nb::bytes& path) {
  const std::string_view text(path.c_str(), path.size());
  return {text, OrRaise(FormatOfPath(text))};
}

NamedTensors ToTensors(const nb::dict& arrays) {
  NamedTensors tensors;
  for (const auto [name, array] : arrays)
    tensors[nb::cast<std::string>(name)] = nb::cast<const Array&>(array).Read();
  return tensors;
}

// An Array's storage is row-major. That of a tensor in Fortran order is its
// transpose.
Array FromFile(const Tensor& tensor) {
  if (!SessionCore::MaybeStrided(tensor)) return Array(tensor);
  Tensor transposed = Issue([&] { return Transpose(tensor); });
  OrRaise(transposed.status());
  Array storage(std::move(transposed));
  Region region = storage.region();
  std::ranges::reverse(region.shape);
  std::ranges::reverse(region.strides);
  return storage.View(std::move(region));
}

nb::dict ToArrays(const NamedTensors& tensors) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors)
    arrays[nb::cast(name)] = FromFile(tensor);
  return arrays;
}

void BindNames(nb::module_& module) {
  module.def("publish", [](const Connection& in, const nb::dict& arrays) {
    Await([&, tensors = ToTensors(arrays)](absl::Time deadline) {
      return in.core().Publish(tensors, deadline);
    });
  });
  module.def("lookup", [](const Connection& in, const std::string& name) {
    return Array(Await([&](absl::Time deadline) {
                   return in.core().Lookup({name}, deadline);
                 }).at(name));
  });
  module.def("unpublish", [](const Connection& in, const std::string& name) {
    Await([&](absl::Time deadline) {
      return in.core().Unpublish({name}, deadline);
    });
  });
  module.def("names", [](const Connection& in) {
    nb::list names;
    for (const PublishedTensor& each : Await([&](absl::Time deadline) {
           return in.core().Names("", deadline);
         }))
      names.append(each.name);
    return names;
  });
}

void BindFiles(nb::module_& module) {
  module.def("is_npy", [](const nb::bytes& path) {
    return FileAt(path).format == FileFormat::kNpy;
  });
  module.def("keys_of", [](const Connection& in, const nb::bytes& path,
                           const SessionDevice& on) {
    return Await([&, file = FileAt(path)](absl::Time deadline) {
      return in.core().KeysOf(file, on.device, deadline);
    });
  });
  module.def(
      "load",
      [](const Connection& in, const nb::bytes& path, const SessionDevice& on,
         const std::optional<std::vector<std::string>>& keys) {
        return ToArrays(Await([&, file = FileAt(path)](absl::Time deadline) {
          return in.core().Load(file, on.device, keys, deadline);
        }));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("save", [](const Connection& in, const nb::bytes& path,
                        const nb::dict& arrays) {
    Await([&, file = FileAt(path),
           tensors = ToTensors(arrays)](absl::Time deadline) {
      return in.core().Save(file, tensors, deadline);
    });
  });
}

}  // namespace

void BindStorage(nb::module_& module) {
  BindNames(module);
  BindFiles(module);
}

}  // namespace farhand::internal::python
