#include "client/stream/topology.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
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
                                            absl::Span<const std::string> names,
                                            int first_index,
                                            absl::Time deadline) {
  std::vector<std::shared_ptr<Future<WorkerDevices>>> answers;
  std::vector<Canceller> calls;
  for (const std::string& name : names) {
    calls.push_back(cache.ListDevices(
        name, deadline,
        [answer =
             answers.emplace_back(std::make_shared<Future<WorkerDevices>>())](
            absl::StatusOr<WorkerDevices> devices) {
          answer->Resolve(std::move(devices));
        }));
  }
  const absl::Cleanup stop_asking = [&] {
    for (const Canceller& cancel : calls) cancel();
  };

  Topology found;
  for (int i = 0; i < std::ssize(names); ++i) {
    FARHAND_RETURN_IF_ERROR(answers[i]->Wait());
    const auto& [description, device_names] = *answers[i]->result();
    FARHAND_ASSIGN_OR_RETURN(auto calls_to_it, cache.GetWorker(names[i]));
    const WorkerInfo& worker =
        *found.workers.emplace_back(std::make_shared<WorkerInfo>(
            first_index + i, names[i], cache.AddressOf(names[i]),
            static_cast<uint32_t>(device_names.size()),
            absl::Milliseconds(description.lease_ms()),
            description.no_gpu_reason(), std::move(calls_to_it)));
    if (device_names.empty()) return Invalid(worker.label(), " has no devices");
    for (int id = 0; id < description.devices_size(); ++id) {
      const auto device = std::make_shared<DeviceInfo>();
      device->name = device_names[id];
      device->address = worker.address;
      device->memory_limit =
          static_cast<int64_t>(description.devices(id).memory_limit());
      device->worker = worker.index;
      device->index = id;
      device->is_gpu = description.devices(id).type() == "GPU";
      found.devices.push_back(device);
    }
  }
  return Topology().With(found);
}

Topology Topology::With(const Topology& added) const {
  Topology both = *this;
  std::ranges::copy(added.workers, std::back_inserter(both.workers));
  std::ranges::copy(added.devices, std::back_inserter(both.devices));
  std::ranges::stable_partition(both.devices, &DeviceInfo::is_gpu);
  return both;
}

Topology Topology::Without(int worker) const {
  Topology rest = *this;
  std::erase_if(rest.workers,
                [&](const WorkerPtr& each) { return each->index == worker; });
  std::erase_if(rest.devices,
                [&](const DevicePtr& each) { return each->worker == worker; });
  return rest;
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
  for (const WorkerPtr& worker : workers) {
    if (wanted.type == "GPU" && !worker->no_gpu_reason.empty() &&
        wanted_worker.Matches(*DeviceName::Parse(worker->name))) {
      return absl::NotFoundError(absl::StrCat(
          "there is no device ", Quote(name), "; ", worker->label(),
          " has no GPU: ", worker->no_gpu_reason));
    }
  }
  return absl::NotFoundError(absl::StrCat("there is no device ", Quote(name),
                                          "; the devices are ",
                                          ListSome(devices)));
}

}  // namespace farhand::internal
