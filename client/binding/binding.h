// What Farhand's own front ends need beyond the public C++ API. They are the
// Python extension and the command line, and they see nothing else of the
// client's insides. This interface is internal: it may change in any release.
//
// All of it is thread-safe. A call that waits ends at the thread's
// DeadlineScope, and can be interrupted by its CancelScope.

#ifndef FARHAND_CLIENT_BINDING_BINDING_H_
#define FARHAND_CLIENT_BINDING_BINDING_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/call_types.h"  // IWYU pragma: export
#include "client/session.h"     // IWYU pragma: export
#include "ops/op_def.h"
#include "worker_cache/cluster/cluster_spec.h"

namespace farhand::internal::binding {

// ---- Sessions ----

// `torch_secrets` are for the first workers, one each; see v1::Hello.
absl::StatusOr<Session> Connect(const ClusterSpec& cluster,
                                const ConnectOptions& options,
                                std::vector<std::string> torch_secrets = {});

// Requires a tensor that was not refused.
Session SessionOf(const Tensor& tensor);
bool IsSameSession(const Session& a, const Session& b);

// Whether large uploads and fetches share their memory with a worker inside
// this process, so that the caller must copy what it wants to write to.
bool IsEmbedded(const Session& session);

// ---- Tensors ----

// How far the call that made a tensor got.
enum class Fate : uint8_t {
  kRefused,  // It was a mistake. The tensor has only an error.
  kFailed,   // It has a dtype, shape and device, but never reached a worker.
  kIssued,   // It went to a worker, where it may yet fail.
};
Fate FateOf(const Tensor& tensor);

// False if the tensor is known to be row-major on its worker.
bool MaybeStrided(const Tensor& tensor);

// A failed tensor with the dtype, shape and device of `model`.
Tensor FailedLike(const Tensor& model, absl::Status error);

// ---- Ops. An error is a refusal; other failures go into the results ----

// Issues an op where its inputs put it. One of them must be a tensor.
absl::StatusOr<Tensors> Call(std::string_view op,
                             absl::Span<const Operand> inputs,
                             const Attrs& attrs = {});
// The same for an op with one output, which carries any refusal.
Tensor Apply(std::string_view op, absl::Span<const Operand> inputs);
// Issues an op on `device`, wherever its inputs are.
absl::StatusOr<Tensors> CallOn(const Session& session, const Device& device,
                               std::string_view op,
                               absl::Span<const Operand> inputs,
                               const Attrs& attrs);

// False if the worker of `device` is known to be too old for a built-in op.
bool HasOp(const Session& session, const Device& device, std::string_view op);

// The dtype to which an elementwise op casts these operands.
DType OperandDType(const OpDef& op, absl::Span<const Operand> inputs);

// `input` as a tensor of `dtype` on `device`.
Tensor Convert(const Session& session, const Operand& input, DType dtype,
               const Device& device);

// ---- Writes, from which a front end builds mutable arrays ----

// Replaces `target` with op(target, others...). If no other Tensor shares
// `target`, the worker may write into its buffer. The others must be tensors
// that need no cast or copy.
//
// It never waits. If the window is full it returns false, and the caller may
// AwaitRoom() and try again. After false or an error, `target` is as it was. If
// the worker later refuses the write, `target` fails, but the next write goes
// on from its old value; see v1::WRITE.
absl::StatusOr<bool> TryUpdate(Tensor& target, std::string_view op,
                               absl::Span<const Operand> others,
                               const Attrs& attrs, WriteOptions options = {});

// Blocks until a write on `device`, which is a tensor's, would find room.
absl::Status AwaitRoom(const Session& session, const Device& device);

// ---- Session::Upload() and Tensor::Fetch(), with reports of progress ----

Tensor Upload(const Session& session, const HostTensor& tensor,
              const Device& device, const Progress& progress);
absl::StatusOr<HostTensor> Fetch(const Tensor& tensor,
                                 const Progress& progress);

// ---- Names, several in one atomic step ----

// The tensors must all be on one worker.
absl::Status Publish(const Session& session, const NamedTensors& tensors);
absl::StatusOr<NamedTensors> Lookup(const Session& session,
                                    const std::vector<std::string>& names);
absl::Status Unpublish(const Session& session,
                       const std::vector<std::string>& names);
absl::StatusOr<std::vector<PublishedTensor>> ListNames(
    const Session& session, const std::string& prefix);

// ---- Files of any format. The tensor of a .npy file has the empty key ----

absl::StatusOr<std::vector<std::string>> KeysOf(const Session& session,
                                                const WorkerFile& file,
                                                const Device& device);
absl::StatusOr<NamedTensors> Load(
    const Session& session, const WorkerFile& file, const Device& device,
    const std::optional<std::vector<std::string>>& keys,
    const std::optional<Range>& rows);
absl::Status Save(const Session& session, const WorkerFile& file,
                  const NamedTensors& tensors);

}  // namespace farhand::internal::binding

#endif  // FARHAND_CLIENT_BINDING_BINDING_H_
