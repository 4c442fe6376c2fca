#include "worker_cache/cluster/cluster_spec.h"

#include <set>

#include "absl/strings/ascii.h"
#include "base/errors.h"
#include "tensor/device_name.h"

namespace farhand::internal {

absl::StatusOr<ClusterSpec> ClusterSpec::FromJobs(absl::Span<const Job> jobs) {
  ClusterSpec spec;
  std::set<std::string> seen;
  for (const Job& job : jobs) {
    if (!IsValidJobName(job.name)) {
      return Invalid(
          "bad job name ", Quote(job.name),
          ": expected a letter, then up to 62 letters, digits, '_' or '-'");
    }
    const std::string job_name = absl::AsciiStrToLower(job.name);
    if (!seen.insert(job_name).second)
      return Invalid("job ", Quote(job.name), " is listed twice");
    for (const auto& [id, text] : job.tasks) {
      const std::string name =
          DeviceName{.job = job_name, .task = id}.ToString();
      if (id < 0) return Invalid(name, ": a task id cannot be negative");
      const absl::StatusOr<Address> address = Address::Parse(text);
      if (!address.ok()) return WithContext(name, address.status());
      spec.tasks_.push_back({job_name, name, *address});
    }
  }
  return spec;
}

absl::StatusOr<ClusterSpec> ClusterSpec::FromAddresses(
    absl::Span<const std::string> addresses) {
  Job job = {"worker"};
  for (const std::string& address : addresses)
    job.tasks.emplace(job.tasks.size(), address);
  return FromJobs({job});
}

}  // namespace farhand::internal
