#include "client/binding/binding.h"

#include <utility>

#include "base/deadline_scope.h"
#include "client/core/apply.h"
#include "client/core/session_core.h"

namespace farhand::internal::binding {
namespace {

SessionCore& CoreOf(const Session& session) {
  return TensorAccess::core(session);
}
SessionCore& CoreOf(const Tensor& tensor) {
  return *TensorAccess::core(tensor);
}

}  // namespace

absl::StatusOr<Session> Connect(const ClusterSpec& cluster,
                                const ConnectOptions& options,
                                std::vector<std::string> torch_secrets) {
  return SessionCore::Connect(cluster, options, {}, std::move(torch_secrets));
}

Session SessionOf(const Tensor& tensor) {
  return TensorAccess::Wrap(TensorAccess::core(tensor));
}

bool IsSameSession(const Session& a, const Session& b) {
  return &CoreOf(a) == &CoreOf(b);
}

bool IsEmbedded(const Session& session) { return CoreOf(session).embedded(); }

Fate FateOf(const Tensor& tensor) {
  if (WasIssued(tensor)) return Fate::kIssued;
  return WasRefused(tensor) ? Fate::kRefused : Fate::kFailed;
}

bool MaybeStrided(const Tensor& tensor) {
  return TensorAccess::maybe_strided(tensor);
}

Tensor FailedLike(const Tensor& model, absl::Status error) {
  return CoreOf(model).tensors().Failed(HomeOf(model), HandleOf(model)->spec(),
                                        std::move(error));
}

absl::StatusOr<Tensors> Call(std::string_view op,
                             absl::Span<const Operand> inputs,
                             const Attrs& attrs) {
  return ApplyOrRefuse(op, inputs, attrs);
}

Tensor Apply(std::string_view op, absl::Span<const Operand> inputs) {
  return internal::Apply(op, inputs);
}

absl::StatusOr<Tensors> CallOn(const Session& session, const Device& device,
                               std::string_view op,
                               absl::Span<const Operand> inputs,
                               const Attrs& attrs) {
  return CoreOf(session).ops().Call(op, inputs, attrs, &device);
}

bool HasOp(const Session& session, const Device& device, std::string_view op) {
  return CoreOf(session).ops().HasOp(device, op);
}

DType OperandDType(const OpDef& op, absl::Span<const Operand> inputs) {
  return OperandDTypes(op, inputs).back();
}

Tensor Convert(const Session& session, const Operand& input, DType dtype,
               const Device& device) {
  return CoreOf(session).ops().Convert(input, dtype, device);
}

absl::StatusOr<bool> TryUpdate(Tensor& target, std::string_view op,
                               absl::Span<const Operand> others,
                               const Attrs& attrs, WriteOptions options) {
  return CoreOf(target).ops().TryUpdate(target, op, others, attrs, options);
}

absl::Status AwaitRoom(const Session& session, const Device& device) {
  return CoreOf(session).ops().AwaitRoom(*TensorAccess::info(device));
}

Tensor Upload(const Session& session, const HostTensor& tensor,
              const Device& device, const Progress& progress) {
  return CoreOf(session).uploader().Upload(tensor, device,
                                           absl::InfiniteFuture(), progress);
}

absl::StatusOr<HostTensor> Fetch(const Tensor& tensor,
                                 const Progress& progress) {
  if (WasRefused(tensor)) return HandleOf(tensor)->status();
  return CoreOf(tensor).data().Fetch(tensor, absl::InfiniteFuture(), progress);
}

absl::Status Publish(const Session& session, const NamedTensors& tensors) {
  return CoreOf(session).names().Publish(tensors, DeadlineScope::Current());
}

absl::StatusOr<NamedTensors> Lookup(const Session& session,
                                    const std::vector<std::string>& names) {
  return CoreOf(session).names().Lookup(names, DeadlineScope::Current());
}

absl::Status Unpublish(const Session& session,
                       const std::vector<std::string>& names) {
  return CoreOf(session).names().Unpublish(names, DeadlineScope::Current());
}

absl::StatusOr<std::vector<PublishedTensor>> ListNames(
    const Session& session, const std::string& prefix) {
  return CoreOf(session).names().List(prefix, DeadlineScope::Current());
}

absl::StatusOr<std::vector<std::string>> KeysOf(const Session& session,
                                                const WorkerFile& file,
                                                const Device& device) {
  return CoreOf(session).files().KeysOf(file, device, DeadlineScope::Current());
}

absl::StatusOr<NamedTensors> Load(
    const Session& session, const WorkerFile& file, const Device& device,
    const std::optional<std::vector<std::string>>& keys,
    const std::optional<Range>& rows) {
  return CoreOf(session).files().Load(file, device, keys, rows,
                                      DeadlineScope::Current());
}

absl::Status Save(const Session& session, const WorkerFile& file,
                  const NamedTensors& tensors) {
  return CoreOf(session).files().Save(file, tensors, DeadlineScope::Current());
}

}  // namespace farhand::internal::binding
