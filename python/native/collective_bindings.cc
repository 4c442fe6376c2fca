#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "client/collectives.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"
#include "python/native/issue.h"

namespace farhand::internal::python {
namespace {

ReduceOp ToReduceOp(const std::string& name) {
  if (name == "sum") return ReduceOp::kSum;
  if (name == "mean") return ReduceOp::kMean;
  if (name == "prod") return ReduceOp::kProd;
  if (name == "max") return ReduceOp::kMax;
  if (name == "min") return ReduceOp::kMin;
  Raise(Invalid(R"(op must be "sum", "mean", "prod", "max" or "min", not )",
                Quote(name)));
}

std::vector<Tensor> ReadEach(const nb::list& arrays) {
  std::vector<Tensor> tensors;
  for (const nb::handle array : arrays)
    tensors.push_back(nb::cast<const Array&>(array).Read());
  return tensors;
}

template <typename Call>
nb::list IssueCollective(const Call& call) {
  nb::list arrays;
  for (Tensor& result : OrRaise(WithOrigin(call))) {
    RaiseIfRefused(result);
    arrays.append(Array(std::move(result)));
  }
  return arrays;
}

nb::list BroadcastToDevices(const Array& array, const nb::list& targets) {
  std::vector<Device> devices;
  for (const nb::handle target : targets) {
    const auto& device = nb::cast<const SessionDevice&>(target);
    if (!binding::IsSameSession(*device.session, array.session())) {
      Raise(Invalid("broadcast: the array and ", device.device.name(),
                    " belong to different sessions"));
    }
    devices.push_back(device.device);
  }
  return IssueCollective([&, tensor = array.Read()] {
    return farhand::Broadcast(tensor, devices);
  });
}

}  // namespace

void BindCollectives(nb::module_& module) {
  module.def("all_reduce", [](const nb::list& arrays, const std::string& op) {
    return IssueCollective([op = ToReduceOp(op), tensors = ReadEach(arrays)] {
      return AllReduce(tensors, op);
    });
  });
  module.def("reduce_scatter", [](const nb::list& arrays, const std::string& op,
                                  nb::handle axis) {
    return IssueCollective([op = ToReduceOp(op),
                            axis = AsIndex(axis, PyExc_OverflowError),
                            tensors = ReadEach(arrays)] {
      return ReduceScatter(tensors, op, axis);
    });
  });
  module.def("all_gather", [](const nb::list& arrays, nb::handle axis) {
    return IssueCollective(
        [axis = AsIndex(axis, PyExc_OverflowError),
         tensors = ReadEach(arrays)] { return AllGather(tensors, axis); });
  });
  module.def("broadcast_to_devices", BroadcastToDevices);
}

}  // namespace farhand::internal::python
