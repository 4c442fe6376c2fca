#include "worker/context/session_devices.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace farhand::internal {

SessionDevices::SessionDevices(const WorkerContext& worker,
                               const v1::Hello& hello)
    : manager_(worker.devices), gpu_fault_(*worker.options.gpu_fault) {
  for (int id = 0; id < manager_.num_devices(); ++id) {
    const DeviceFacts& facts = manager_.facts(id);
    const std::string name = absl::StrCat(facts.type, ":", facts.ordinal);
    devices_.push_back(
        {std::make_shared<Place>(hello.task_name(), worker.incarnation,
                                 static_cast<uint32_t>(id)),
         name,
         absl::StrCat(hello.task_name(), "/device:", name, " (",
                      hello.address(), ")"),
         manager_.copier(id)});
  }
}

absl::StatusOr<DeviceResources*> SessionDevices::ResourcesOf(
    uint64_t device) const {
  FARHAND_RETURN_IF_ERROR(Fault(device));
  return manager_.ForThisThread(device);
}

}  // namespace farhand::internal
