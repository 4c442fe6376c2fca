#include "base/version.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"
#include "python/native/grpc_buffers.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's choice.
NB_MODULE(_core, module) {
  namespace python = farhand::internal::python;
  // Programs may well exit with arrays alive.
  nanobind::set_leak_warnings(false);
  module.attr("release") = farhand::internal::kRelease.data();
  python::BindSession(module);
  python::BindArray(module);
  python::BindTransfers(module);
  python::BindCollectives(module);
  python::BindNamesAndFiles(module);
  python::BindProfile(module);
  python::BindViews(module);
  python::BindDTypes(module);
  python::BindDlpack(module);
  python::BindTorch(module);
  module.def("pooled_reads", farhand::internal::PooledReadCount);
  module.def("holds_only", python::HoldsOnlyTypes, nanobind::arg().none(),
             nanobind::arg());
}
