#include "worker_cache/cluster/cluster_spec.h"

#include <set>

#include "absl/strings/ascii.h"
#include "base/errors.h"
#include "tensor/device_name.h"

namespace farhand::internal {
namespace {

absl::Status ParseTaskAddress(std::string_view text, ClusterSpec::Task& task) {
  if (SshAddress::HasScheme(text)) {
    FARHAND_ASSIGN_OR_RETURN(task.ssh, SshAddress::Parse(text));
  } else {
    FARHAND_ASSIGN_OR_RETURN(task.address, Address::Parse(text));
  }
  return absl::OkStatus();
}

}  // namespace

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
      Task& task = spec.tasks_.emplace_back(job_name, name);
      FARHAND_RETURN_IF_ERROR(WithContext(name, ParseTaskAddress(text, task)));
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
