// Farhand's side of pytorch/wire/client_api.h. PyTorch calls it on any thread,
// and as a rule without the GIL.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "absl/base/no_destructor.h"
#include "base/allocation.h"
#include "base/errors.h"
#include "client/binding/torch_device.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"
#include "python/native/issue.h"

namespace farhand::internal::python {
namespace {

thread_local absl::Status last_torch_error;

// What a signal handler raised during the main thread's last call.
std::optional<nb::python_error>& Interruption() {
  static absl::NoDestructor<std::optional<nb::python_error>> error;
  return *error;
}

bool IsMainThread() { return syscall(SYS_gettid) == getpid(); }

bool RunSignalHandlers() {
  if (!IsMainThread()) return false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  Interruption().emplace();
  return true;
}

// Runs a call into the client, which returns a status, so that Ctrl-C can end
// it and no exception leaves it.
template <typename Call>
bool Attempt(const Call& call) {
  absl::Status status = CheckNotForked();
  if (status.ok()) {
    const CancelScope scope(RunSignalHandlers);
    status = CatchRefusal(call);
  }
  if (status.ok()) return true;
  last_torch_error = std::move(status);
  return false;
}

class TorchHandle final : public pytorch::RemoteHandle {
 public:
  explicit TorchHandle(Tensor tensor) : tensor_(std::move(tensor)) {}

  static const Tensor& Unwrap(const pytorch::RemoteHandle& handle) {
    return *static_cast<const TorchHandle&>(handle).tensor_;
  }

  uint64_t id() const override { return binding::TorchDevice::IdOf(*tensor_); }

  bool lost() const override {
    return IsForkedChild() || binding::TorchDevice::IsLost(*tensor_);
  }

  bool Fetch(void* destination) const override {
    return Attempt([&] {
      const absl::StatusOr<HostTensor> fetched = tensor_->Fetch();
      if (fetched.ok()) {
        std::memcpy(destination, fetched->bytes().data(),
                    fetched->bytes().size());
      }
      return fetched.status();
    });
  }

 private:
  const ParentOnly<Tensor> tensor_;
};

// The same for a call that returns a tensor.
template <typename Call>
pytorch::RemoteHandle* AttemptToMake(const Call& call) {
  pytorch::RemoteHandle* handle = nullptr;
  Attempt([&] {
    absl::StatusOr<Tensor> tensor = call();
    if (!tensor.ok()) return tensor.status();
    handle = new TorchHandle(*std::move(tensor));
    return absl::OkStatus();
  });
  return handle;
}

TorchInstruction Unwrap(const pytorch::Instruction& instruction) {
  TorchInstruction unwrapped = {.bytes = instruction.bytes};
  for (const pytorch::RemoteHandle* const storage : instruction.storages)
    unwrapped.storages.push_back(&TorchHandle::Unwrap(*storage));
  return unwrapped;
}

class TorchDeviceAdapter final : public pytorch::RemoteDevice {
 public:
  explicit TorchDeviceAdapter(const SessionDevice& device)
      : owner_(std::make_unique<binding::TorchDevice>(*device.session,
                                                      device.device)),
        device_(**owner_) {}

  const Facts& facts() const override { return device_.facts(); }

  pytorch::RemoteHandle* NewStorage(int64_t bytes) const override {
    return AttemptToMake([&] { return device_.NewStorage(bytes); });
  }

  bool Issue(const pytorch::Instruction& instruction,
             std::string_view data) const override {
    return Attempt([&] { return device_.Issue(Unwrap(instruction), data); });
  }

  bool Import(const pytorch::Instruction& instruction,
              const pytorch::RemoteHandle& tensor) const override {
    return Attempt([&] {
      return device_.Import(Unwrap(instruction), TorchHandle::Unwrap(tensor));
    });
  }

  pytorch::RemoteHandle* Export(
      const pytorch::Instruction& instruction,
      const pytorch::ExportSpec& spec) const override {
    return AttemptToMake(
        [&] { return device_.Export(Unwrap(instruction), spec); });
  }

  bool Ask(const pytorch::Instruction& instruction,
           ResultSink& sink) const override {
    return Attempt([&] {
      const absl::StatusOr<std::string> result =
          device_.Ask(Unwrap(instruction));
      if (result.ok()) sink.Take(*result);
      return result.status();
    });
  }

  uint64_t ErrorToken() const override {
    return WriteTokenOf(last_torch_error);
  }

 private:
  const ParentOnly<std::unique_ptr<binding::TorchDevice>> owner_;
  const binding::TorchDevice& device_;
};

// Python carries objects between the two libraries by their addresses. Whoever
// gets an address owns the object.
template <typename Interface>
intptr_t Give(Interface* object) {
  return reinterpret_cast<intptr_t>(object);
}

}  // namespace

void BindTorch(nb::module_& module) {
  module.def("give_torch_device", [](const SessionDevice& device) {
    RaiseIfForked();
    return Give<pytorch::RemoteDevice>(new TorchDeviceAdapter(device));
  });
  module.def("give_torch_array", [](const Array& array) {
    return Give<pytorch::RemoteHandle>(new TorchHandle(array.Read()));
  });
  module.def("take_torch_array", [](intptr_t address) {
    const pytorch::RemoteHandlePtr handle(
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        reinterpret_cast<pytorch::RemoteHandle*>(address));
    return Array(TorchHandle::Unwrap(*handle));
  });
  module.def("dtype_number",
             [](nb::handle dtype) { return static_cast<int>(ToDType(dtype)); });
  module.def("is_forked_child", IsForkedChild);
  module.def("raise_torch_error", [] {
    if (IsMainThread() && Interruption().has_value()) {
      Interruption()->restore();
      Interruption().reset();
      throw nb::python_error();
    }
    if (absl::IsUnimplemented(last_torch_error))
      Raise(PyExc_NotImplementedError, last_torch_error.message());
    Raise(last_torch_error);
  });
}

}  // namespace farhand::internal::python
