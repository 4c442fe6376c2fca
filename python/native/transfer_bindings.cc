#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "base/deadline_scope.h"
#include "nanobind/ndarray.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"
#include "python/native/issue.h"

namespace farhand::internal::python {

namespace {

using Bytes =
    nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// gRPC may hold on to an upload's source after the call, and lets go on a
// thread that must never wait for the GIL. So a reference stays here, to be
// dropped by a later transfer.
void DropWhenUnused(std::shared_ptr<const Bytes> source = nullptr) {
  static absl::NoDestructor<std::vector<std::shared_ptr<const Bytes>>> sources;
  if (source != nullptr) sources->push_back(std::move(source));
  // Dropping one may run Python code, which may come back here.
  for (auto& held : std::exchange(*sources, {})) {
    if (held.use_count() > 1) sources->push_back(std::move(held));
  }
}

// Tells a farhand._progress.Progress, or None, how far a transfer has come.
struct Reporter {
  explicit Reporter(nb::handle progress)
      : bytes(progress.is_none() ? nullptr
                                 : std::make_shared<std::atomic<int64_t>>()),
        waiter([this, progress] {
          if (bytes != nullptr)
            CallPackage("farhand._progress", "report",
                        nb::make_tuple(progress, bytes->load()));
        }) {}

  const Progress bytes;
  Waiter waiter;
};

Array Upload(const Bytes& bytes, nb::handle dtype, nb::handle shape,
             const SessionDevice& device, nb::handle progress) {
  auto source = std::make_shared<const Bytes>(bytes);
  const absl::Cleanup drop = [&] { DropWhenUnused(std::move(source)); };
  const HostTensor host = OrRaise(HostTensor::Borrow(
      ToDType(dtype), ToShape(shape),
      {reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()},
      source));
  Reporter reporter(progress);
  Tensor tensor = reporter.waiter.Run([&] {
    return binding::Upload(*device.session, host, device.device,
                           reporter.bytes);
  });
  RaiseIfRefused(tensor);
  return Array(std::move(tensor));
}

// The bytes are the caller's to write, unless the worker is embedded.
nb::ndarray<nb::numpy, uint8_t> Fetch(const Array& array, nb::handle progress) {
  const Tensor tensor = array.Read();
  Reporter reporter(progress);
  using Held = ParentOnly<HostTensor>;
  auto* const host = new Held(OrRaise(reporter.waiter.RunLong(
      [&] { return binding::Fetch(tensor, reporter.bytes); })));
  const nb::capsule owner(
      host, [](void* held) noexcept { delete static_cast<Held*>(held); });
  DropWhenUnused();
  return {const_cast<std::byte*>((*host)->bytes().data()),
          {(*host)->bytes().size()},
          owner};
}

}  // namespace

void BindTransfers(nb::module_& module) {
  module.def("upload", Upload, nb::arg().noconvert(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none());
  module.def("fetch", Fetch, nb::arg(), nb::arg().none());
  module.def("move", [](const Array& array, const SessionDevice& to) {
    return Array(
        Issue([&, tensor = array.Read()] { return tensor.To(to.device); }));
  });
  module.def("wait", [](const Array& array, double timeout) {
    const DeadlineScope scope(DeadlineAfter(absl::Seconds(timeout)));
    OrRaise(
        Waiter().RunLong([tensor = array.Read()] { return tensor.Wait(); }));
  });
}

}  // namespace farhand::internal::python
