#include "client/topology.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "base/future.h"
#include "tensor/device_name.h"

namespace farhand::internal {
namespace {

// Enough to show what names look like, even in a large cluster.
std::string ListSome(const std::vector<DevicePtr>& devices) {
  const size_t shown = std::min<size_t>(devices.size(), 16);
  return absl::StrCat(
      absl::StrJoin(absl::MakeSpan(devices).first(shown), ", ",
                    [](std::string* out, const DevicePtr& device) {
                      out->append(device->name);
                    }),
      shown < devices.size() ? ", ..." : "");
}

}  // namespace

absl::StatusOr<Topology> Topology::Discover(GrpcWorkerCache& cache,
                                            absl::Time deadline) {
  const std::vector<std::string> names = cache.ListWorkers();
  if (names.empty()) return Invalid("no workers were given");
  std::vector<std::shared_ptr<Future<WorkerDevices>>> answers;
  for (const std::string& name : names) {
    cache.ListDevices(name, deadline,
                      [answer = answers.emplace_back(
                           std::make_shared<Future<WorkerDevices>>())](
                          absl::StatusOr<WorkerDevices> devices) {
                        answer->Resolve(std::move(devices));
                      });
  }

  Topology topology;
  for (int index = 0; index < std::ssize(names); ++index) {
    FARHAND_RETURN_IF_ERROR(answers[index]->Wait());
    const auto& [description, device_names] = *answers[index]->result();
    WorkerInfo& worker = topology.workers.emplace_back();
    worker.name = names[index];
    worker.address = cache.AddressOf(worker.name);
    worker.peer_address = description.advertised_address().empty()
                              ? worker.address
                              : description.advertised_address();
    worker.incarnation = description.incarnation();
    worker.no_gpu_reason = description.no_gpu_reason();
    FARHAND_ASSIGN_OR_RETURN(worker.calls, cache.GetWorker(worker.name));
    if (device_names.empty()) return Invalid(worker.label(), " has no devices");
    for (int id = 0; id < description.devices_size(); ++id) {
      topology.devices.push_back(std::make_shared<DeviceInfo>(DeviceInfo{
          device_names[id], worker.address,
          static_cast<int64_t>(description.devices(id).memory_limit()), index,
          description.devices(id).type() == "GPU",
          std::make_shared<Place>(Place{worker.name, worker.incarnation,
                                        static_cast<uint32_t>(id)})}));
    }
  }
  std::ranges::stable_partition(topology.devices, &DeviceInfo::is_gpu);
  return topology;
}

absl::StatusOr<DevicePtr> Topology::Find(std::string_view name) const {
  FARHAND_ASSIGN_OR_RETURN(const DeviceName wanted, DeviceName::Parse(name));
  DevicePtr first;
  DeviceName first_name;
  for (const DevicePtr& device : devices) {
    const absl::StatusOr<DeviceName> full = DeviceName::Parse(device->name);
    if (!full.ok() || !wanted.Matches(*full)) continue;
    if (first == nullptr) {
      first = device;
      first_name = *full;
    } else if (full->job != first_name.job) {
      return Invalid(Quote(name), " could be ", first->name, " or ",
                     device->name, "; give the job");
    }
  }
  if (first != nullptr) return first;
  const DeviceName wanted_worker = {wanted.job, wanted.task};
  for (const WorkerInfo& worker : workers) {
    if (wanted.type == "GPU" && !worker.no_gpu_reason.empty() &&
        wanted_worker.Matches(*DeviceName::Parse(worker.name))) {
      return absl::NotFoundError(
          absl::StrCat("there is no device ", Quote(name), "; ", worker.label(),
                       " has no GPU: ", worker.no_gpu_reason));
    }
  }
  return absl::NotFoundError(absl::StrCat("there is no device ", Quote(name),
                                          "; the devices are ",
                                          ListSome(devices)));
}

}  // namespace farhand::internal
