#include "client/session.h"

#include "base/errors.h"
#include "client/session_core.h"

namespace farhand {

using internal::ClusterSpec;
using internal::DeadlineAfter;
using internal::SessionCore;

const std::vector<Device>& Session::devices() const { return core_->devices(); }

absl::StatusOr<Device> Session::FindDevice(std::string_view name) const {
  FARHAND_ASSIGN_OR_RETURN(const internal::DevicePtr device,
                           core_->topology().Find(name));
  return SessionCore::Wrap(*device);
}

absl::StatusOr<std::vector<Device>> Session::AddWorker(
    const std::string& address, const AddWorkerOptions& options) const {
  return core_->AddWorker(address, options.job, DeadlineAfter(options.timeout));
}

absl::Status Session::RemoveWorker(const Device& device,
                                   absl::Duration timeout) const {
  return core_->RemoveWorker(device, DeadlineAfter(timeout));
}

Tensor Session::Upload(const HostTensor& tensor, const Device& device,
                       absl::Duration timeout) const {
  return core_->Upload(tensor, device, DeadlineAfter(timeout));
}

Tensor Session::Fill(Shape shape, Scalar value, DType dtype,
                     const Device& device) const {
  return core_->Fill(std::move(shape), value, dtype, device);
}

absl::StatusOr<std::vector<Tensor>> Session::Call(
    std::string_view op, absl::Span<const Operand> inputs, const Attrs& attrs,
    const Device& device) const {
  FARHAND_ASSIGN_OR_RETURN(
      SessionCore::Tensors outputs,
      core_->Call(op, inputs, attrs, device == Device() ? nullptr : &device));
  return std::vector<Tensor>(outputs.begin(), outputs.end());
}

std::vector<WorkerStats> Session::Stats(absl::Duration timeout) const {
  return core_->Stats(DeadlineAfter(timeout));
}

void Session::Close() const { core_->Close(); }

absl::StatusOr<Session> Connect(const std::vector<std::string>& addresses,
                                const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const ClusterSpec cluster,
                           ClusterSpec::FromAddresses(addresses));
  return SessionCore::Connect(cluster, options);
}

absl::StatusOr<Session> ConnectJobs(const std::vector<Job>& jobs,
                                    const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const ClusterSpec cluster,
                           ClusterSpec::FromJobs(jobs));
  return SessionCore::Connect(cluster, options);
}

}  // namespace farhand
