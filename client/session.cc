#include "client/session.h"

#include "absl/strings/match.h"
#include "base/deadline_scope.h"
#include "base/errors.h"
#include "client/core/session_core.h"
#include "client/trace/caller_scope.h"
#include "worker_cache/cluster/discovery.h"

namespace farhand {

using internal::ClusterSpec;
using internal::DeadlineAfter;
using internal::FileFormat;
using internal::SessionCore;

const std::vector<Device>& Session::devices() const {
  return core_->members().devices();
}

absl::StatusOr<Device> Session::FindDevice(std::string_view name) const {
  FARHAND_ASSIGN_OR_RETURN(const internal::DevicePtr device,
                           core_->members().topology().Find(name));
  return internal::TensorAccess::Wrap(*device);
}

absl::StatusOr<std::vector<Device>> Session::AddWorker(
    const std::string& address, const AddWorkerOptions& options) const {
  const internal::CallerScope caller;
  return core_->members().AddWorker(address, options.job,
                                    DeadlineAfter(options.timeout));
}

absl::Status Session::RemoveWorker(const Device& device,
                                   absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->members().RemoveWorker(device, DeadlineAfter(timeout));
}

Tensor Session::Upload(const HostTensor& tensor, const Device& device,
                       absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->uploader().Upload(tensor, device, DeadlineAfter(timeout));
}

Tensor Session::Fill(Shape shape, Scalar value, DType dtype,
                     const Device& device) const {
  const internal::CallerScope caller;
  return core_->ops().Fill(std::move(shape), value, dtype, device);
}

absl::StatusOr<std::vector<Tensor>> Session::Call(
    std::string_view op, absl::Span<const Operand> inputs, const Attrs& attrs,
    const Device& device) const {
  const internal::CallerScope caller;
  FARHAND_ASSIGN_OR_RETURN(
      internal::Tensors outputs,
      core_->ops().Call(op, inputs, attrs,
                        device == Device() ? nullptr : &device));
  return std::vector<Tensor>(outputs.begin(), outputs.end());
}

absl::Status Session::Publish(std::string_view name, const Tensor& tensor,
                              absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->names().Publish({{std::string(name), tensor}},
                                DeadlineAfter(timeout));
}

absl::StatusOr<Tensor> Session::Lookup(std::string_view name,
                                       absl::Duration timeout) const {
  const internal::CallerScope caller;
  FARHAND_ASSIGN_OR_RETURN(
      const NamedTensors found,
      core_->names().Lookup({std::string(name)}, DeadlineAfter(timeout)));
  return found.begin()->second;
}

absl::Status Session::Unpublish(std::string_view name,
                                absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->names().Unpublish({std::string(name)}, DeadlineAfter(timeout));
}

absl::StatusOr<std::vector<PublishedTensor>> Session::Names(
    absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->names().List("", DeadlineAfter(timeout));
}

absl::StatusOr<Tensor> Session::LoadNpy(std::string_view path,
                                        const Device& device,
                                        absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->files().LoadNpy(path, device, std::nullopt,
                                DeadlineAfter(timeout));
}

absl::StatusOr<Tensor> Session::LoadNpyRows(std::string_view path,
                                            const Device& device,
                                            const Range& rows,
                                            absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->files().LoadNpy(path, device, rows, DeadlineAfter(timeout));
}

absl::StatusOr<NamedTensors> Session::LoadSafetensors(
    std::string_view path, const Device& device,
    const LoadOptions& options) const {
  const internal::CallerScope caller;
  // SaveSafetensors() takes any name, so the suffix alone does not tell.
  const bool is_index =
      internal::IsIndexPath(path) &&
      absl::StrContains(path.substr(path.rfind('/') + 1), "index");
  const FileFormat format =
      is_index ? FileFormat::kCheckpoint : FileFormat::kSafetensors;
  return core_->files().Load({path, format}, device, options.keys, options.rows,
                             DeadlineAfter(options.timeout));
}

absl::Status Session::SaveNpy(std::string_view path, const Tensor& tensor,
                              absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->files().Save({path, FileFormat::kNpy}, {{"", tensor}},
                             DeadlineAfter(timeout));
}

absl::Status Session::SaveSafetensors(std::string_view path,
                                      const NamedTensors& tensors,
                                      absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->files().Save({path, FileFormat::kSafetensors}, tensors,
                             DeadlineAfter(timeout));
}

std::vector<WorkerStats> Session::Stats(absl::Duration timeout) const {
  const internal::CallerScope caller;
  return core_->members().Stats(DeadlineAfter(timeout));
}

void Session::Close() const { core_->Close(); }

absl::StatusOr<Session> Connect(const std::vector<std::string>& addresses,
                                const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const ClusterSpec cluster,
                           ClusterSpec::FromAddresses(addresses));
  return SessionCore::Connect(cluster, options);
}

absl::StatusOr<Session> ConnectFromEnvironment(const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const internal::Discovered found,
                           internal::DiscoverCluster());
  absl::StatusOr<Session> session =
      SessionCore::Connect(found.cluster, options);
  if (session.ok()) return session;
  return internal::WithContext(found.variable, session.status());
}

absl::StatusOr<Session> ConnectJobs(const std::vector<Job>& jobs,
                                    const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const ClusterSpec cluster,
                           ClusterSpec::FromJobs(jobs));
  return SessionCore::Connect(cluster, options);
}

}  // namespace farhand
