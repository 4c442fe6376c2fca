#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/deadline_scope.h"
#include "base/errors.h"
#include "embedded/embedded_session.h"
#include "nanobind/stl/optional.h"
#include "nanobind/stl/string.h"
#include "nanobind/stl/string_view.h"
#include "nanobind/stl/vector.h"
#include "python/native/bindings.h"
#include "python/native/connection.h"
#include "python/native/convert.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/discovery.h"
#include "worker_cache/grpc/grpc_settings.h"

namespace farhand::internal::python {

namespace {

template <typename Call>
Connection Open(Call connect) {
  WatchForFork();
  KeepOpenSslAtExit();
  return {ParentOnly(OrRaise(Waiter().RunLong(connect)))};
}

using Text = std::optional<std::string>;

// Without `addresses`, they come from the environment.
Connection OpenRemote(const std::optional<std::vector<std::string>>& addresses,
                      double timeout, const Text& token, const Text& token_file,
                      const Text& tls_ca, const Text& tls_cert,
                      const Text& tls_key) {
  const ConnectOptions options = {
      absl::Seconds(timeout), token, token_file, tls_ca, tls_cert, tls_key};
  return Open([&] {
    return addresses ? Connect(*addresses, options)
                     : ConnectFromEnvironment(options);
  });
}

// Whatever the environment says, local workers have no credentials.
Connection OpenLocal(const std::vector<std::string>& addresses,
                     const std::vector<std::string>& torch_secrets) {
  const ClusterSpec cluster = OrRaise(ClusterSpec::FromAddresses(addresses));
  return Open([&] {
    return binding::Connect(
        cluster, {.token = "", .tls_ca = "", .tls_cert = "", .tls_key = ""},
        torch_secrets);
  });
}

// The paths are those of TorchOptions.
Connection OpenEmbedded(const nb::bytes& python, const nb::bytes& folder) {
  const EmbeddedSettings options = {.torch_python = python.c_str(),
                                    .torch_folder = folder.c_str()};
  return Open([&] { return OpenEmbeddedSession(options); });
}

nb::dict ToDict(const WorkerStats& stats) {
  nb::dict dict;
  dict["address"] = stats.address;
  if (!stats.status.ok()) {
    dict["error"] = Escape(stats.status.message());
    return dict;
  }
  dict["handles"] = stats.handles;
  dict["bytes_in_use"] = stats.bytes_in_use;
  dict["ops_executed"] = stats.ops_executed;
  dict["bytes_from_clients"] = stats.bytes_from_clients;
  dict["bytes_to_clients"] = stats.bytes_to_clients;
  dict["bytes_from_peers"] = stats.bytes_from_peers;
  dict["bytes_to_peers"] = stats.bytes_to_peers;
  dict["cpu_fallbacks"] = stats.cpu_fallbacks;
  return dict;
}

void BindDevice(nb::module_& module) {
  using Self = const SessionDevice&;
  const auto name = [](Self it) { return it.device.name(); };
  const auto itself = [](nb::handle it, const nb::args& /*memo*/) {
    return it;
  };
  nb::class_<SessionDevice>(module, "Device", nb::is_final(),
                            "A CPU or GPU of a worker. Get one from a Session.")
      .def_prop_ro("name", name, "Such as /job:worker/task:1/device:GPU:0.")
      .def_prop_ro(
          "address", [](Self it) { return it.device.address(); },
          "Its worker's HOST:PORT, or ssh://HOST.")
      .def_prop_ro(
          "memory_limit", [](Self it) { return it.device.memory_limit(); },
          "How many bytes of arrays it may hold.")
      .def(
          "__eq__", [](Self a, Self b) { return a.device == b.device; },
          nb::is_operator())
      .def("__hash__",
           [](Self it) { return nb::hash(nb::cast(it.device.name())); })
      .def("__str__", name)
      .def("__repr__",
           [](Self it) {
             return absl::StrCat("Device('", it.device.name(), "', address='",
                                 it.device.address(), "')");
           })
      .def("__copy__", itself)
      .def("__deepcopy__", itself);
  module.def("same_session", [](Self a, Self b) {
    return binding::IsSameSession(*a.session, *b.session);
  });
  module.def("has_op", [](Self it, std::string_view op) {
    return binding::HasOp(*it.session, it.device, op);
  });
  module.def("is_embedded",
             [](Self it) { return binding::IsEmbedded(*it.session); });
}

}  // namespace

void BindSession(nb::module_& module) {
  BindDevice(module);
  using Self = const Connection&;
  const auto optional = nb::arg().none();
  nb::class_<Connection>(module, "Connection", nb::is_final())
      .def_static("remote", OpenRemote, optional, nb::arg(), optional, optional,
                  optional, optional, optional)
      .def_static("local", OpenLocal)
      .def_static("embedded", OpenEmbedded)
      .def("devices", [](Self it) { return it.Wrap(it.session->devices()); })
      .def("find_device",
           [](Self it, std::string_view name) {
             return it.Wrap(OrRaise(it.session->FindDevice(name)));
           })
      .def("add_worker",
           [](Self it, const std::string& address, double timeout) {
             return it.Wrap(OrRaise(Waiter().RunLong([&] {
               return it.session->AddWorker(
                   address, {.timeout = absl::Seconds(timeout)});
             })));
           })
      .def("remove_worker",
           [](Self it, const SessionDevice& device) {
             OrRaise(Waiter().RunLong(
                 [&] { return it.session->RemoveWorker(device.device); }));
           })
      .def("stats",
           [](Self it, double timeout) {
             nb::list workers;
             for (const WorkerStats& stats : Waiter().RunLong([&] {
                    return it.session->Stats(absl::Seconds(timeout));
                  }))
               workers.append(ToDict(stats));
             return workers;
           })
      .def("close", [](Self it) {
        if (!IsForkedChild())
          Waiter().RunLong([&] { return it.session->Close(), true; });
      });
  module.def("within", [](double timeout, nb::handle call) {
    const DeadlineScope scope(DeadlineAfter(absl::Seconds(timeout)));
    PyObject* result = nullptr;
    SleepIfEnded([&] { result = PyObject_CallNoArgs(call.ptr()); });
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
  });
  module.def("split_addresses", SplitAddressList);
  module.def("environment_names_workers",
             [] { return !absl::IsNotFound(DiscoverCluster().status()); });
}

}  // namespace farhand::internal::python
