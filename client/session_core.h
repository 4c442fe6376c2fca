#ifndef FARHAND_CLIENT_SESSION_CORE_H_
#define FARHAND_CLIENT_SESSION_CORE_H_

#include <array>
#include <atomic>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/time/clock.h"
#include "client/dispatcher.h"
#include "client/session.h"
#include "client/topology.h"
#include "device/cpu/host_allocator.h"
#include "device/memory_pool.h"
#include "tensor/tensor_file.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

inline absl::Time DeadlineAfter(absl::Duration timeout) {
  return timeout == absl::InfiniteDuration() ? absl::InfiniteFuture()
                                             : absl::Now() + timeout;
}

// What a Session and its Tensors share, and all that they do. Thread-safe.
//
// It owns the session's threads, so they never hold a reference to it; they see
// only the Dispatcher.
class SessionCore : public std::enable_shared_from_this<SessionCore> {
 public:
  using Tensors = absl::InlinedVector<Tensor, 1>;

  static absl::StatusOr<Session> Connect(const ClusterSpec& cluster,
                                         const ConnectOptions& options,
                                         GrpcWorkerCache::Options cache = {});
  ~SessionCore();

  static Device Wrap(const DeviceInfo& device) {
    return Device(device.shared_from_this());
  }

  // For language bindings. Null for a tensor that was refused at the call.
  static const std::shared_ptr<SessionCore>& Of(const Tensor& tensor) {
    return tensor.session_;
  }
  static const std::shared_ptr<SessionCore>& Of(const Session& session) {
    return session.core_;
  }
  // False if it failed before it reached its worker's stream.
  static bool WasIssued(const Tensor& tensor) {
    return tensor.handle().id().op() != 0;
  }
  static bool MaybeStrided(const Tensor& tensor) {
    return tensor.maybe_strided_;
  }

  // Whether large uploads and fetches share memory with an embedded worker.
  bool embedded() const { return embedded_; }

  // As of now. Both last as long as the session.
  const Topology& topology() const { return members_.load()->topology; }
  const std::vector<Device>& devices() const {
    return members_.load()->devices;
  }

  absl::StatusOr<std::vector<Device>> AddWorker(const std::string& address,
                                                const std::string& job,
                                                absl::Time deadline);
  absl::Status RemoveWorker(const Device& device, absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);

  std::vector<WorkerStats> Stats(absl::Time deadline);
  // Gives back all threads, sockets and idle memory, whatever tensors remain.
  void Close();

  // ---- Ops: promotion, placement and mirrors (session_ops.cc) ----

  // Issues a one-output op in the session of its inputs.
  static Tensor Apply(std::string_view op, absl::Span<const Operand> inputs,
                      const Attrs& attrs = {});

  // Likewise for one input and several outputs.
  template <size_t kCount>
  static std::array<Tensor, kCount> Split(std::string_view op, const Tensor& x,
                                          const Attrs& attrs = {}) {
    const absl::StatusOr<Tensors> outputs =
        x.session_ != nullptr ? x.session_->Call(op, {x}, attrs, nullptr)
                              : x.status();
    std::array<Tensor, kCount> tensors;
    for (size_t i = 0; i < kCount; ++i)
      tensors[i] = outputs.ok() ? (*outputs)[i] : Refused(outputs.status());
    return tensors;
  }

  // An error is a refusal at the call. `device` may be null.
  absl::StatusOr<Tensors> Call(std::string_view op,
                               absl::Span<const Operand> inputs,
                               const Attrs& attrs, const Device* device,
                               absl::Time deadline = absl::InfiniteFuture());

  Tensor Fill(Shape shape, Scalar value, DType dtype, const Device& device);

  // Replaces `target` with op(target, others...), on its device. If no other
  // Tensor shares it, the worker may write into its buffer. The others must
  // need no cast or copy. It never waits: if the window is full it returns
  // false. After any error `target` is as it was. If the worker
  // refuses the write, `target` fails, but the next write goes on from its old
  // value; see v1::WRITE.
  absl::StatusOr<bool> TryUpdate(Tensor& target, std::string_view op,
                                 absl::Span<const Operand> others,
                                 const Attrs& attrs, WriteOptions write = {});
  // Returns once the window has room, for the device of one of its tensors.
  absl::Status AwaitRoom(const Device& device) {
    return dispatcher_->AwaitRoom(*device.info_);
  }

  // A tensor with the dtype, shape and device of `model` that has failed.
  Tensor FailedLike(const Tensor& model, absl::Status error) {
    return MakeTensor(*model.device_, std::move(error), model.handle_->spec());
  }

  // The dtypes to which an op's inputs are promoted.
  static absl::InlinedVector<DType, 4> OperandDTypes(
      const OpDef& op, absl::Span<const Operand> inputs);

  // `input` as a tensor of `dtype` on `device`.
  Tensor Convert(const Operand& input, DType dtype, const Device& device);

  // ---- Moving data (session_data.cc) ----

  // If given, a large transfer keeps in it how many bytes it has moved.
  using Progress = std::shared_ptr<std::atomic<int64_t>>;

  Tensor Upload(const HostTensor& tensor, const Device& device,
                absl::Time deadline, const Progress& progress = nullptr);
  Tensor Move(const Tensor& tensor, const Device& device);
  absl::StatusOr<v1::RemoteHandle> Wait(const Tensor& tensor,
                                        absl::Time deadline);
  absl::StatusOr<HostTensor> Fetch(const Tensor& tensor, absl::Time deadline,
                                   const Progress& progress = nullptr);

  // ---- Names; each call is one step on each worker (session_names.cc) ----

  // The tensors must be on one worker.
  absl::Status Publish(const NamedTensors& tensors, absl::Time deadline);
  absl::StatusOr<NamedTensors> Lookup(const std::vector<std::string>& names,
                                      absl::Time deadline);
  absl::Status Unpublish(const std::vector<std::string>& names,
                         absl::Time deadline);
  absl::StatusOr<std::vector<PublishedTensor>> Names(const std::string& prefix,
                                                     absl::Time deadline);

  // ---- Files (session_files.cc) ----

  struct File {
    std::string_view path;
    FileFormat format;
  };

  absl::StatusOr<std::vector<std::string>> KeysOf(const File& file,
                                                  const Device& device,
                                                  absl::Time deadline);
  absl::StatusOr<NamedTensors> Load(
      const File& file, const Device& device,
      const std::optional<std::vector<std::string>>& keys, absl::Time deadline);
  absl::Status Save(const File& file, const NamedTensors& tensors,
                    absl::Time deadline);

 private:
  struct Census;

  struct Members {
    Topology topology;
    std::vector<Device> devices;
  };

  SessionCore(const ClusterSpec& cluster, GrpcWorkerCache::Options cache);

  // Makes members of workers that the cache has, and returns them.
  absl::StatusOr<Topology> Join(absl::Span<const std::string> names,
                                absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_);
  void SetMembers(Topology topology) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  static std::vector<Device> WrapAll(absl::Span<const DevicePtr> devices);

  // This session's entry for a device, which may have come from another
  // session.
  absl::StatusOr<const DeviceInfo*> Resolve(const Device& device) const;

  static Tensor Refused(absl::Status error);
  // A tensor with `handle`, or else one with that error and `spec`.
  Tensor MakeTensor(const DeviceInfo& device, absl::StatusOr<HandlePtr> handle,
                    const TensorSpec& spec);

  // These take a device that the session has, or once had.
  absl::StatusOr<Tensors> CallOn(std::string_view op,
                                 absl::Span<const Operand> inputs,
                                 const Attrs& attrs, const DeviceInfo* device,
                                 absl::Time deadline = absl::InfiniteFuture(),
                                 const WriteOptions* write = nullptr);
  Tensor FillOn(Shape shape, Scalar value, DType dtype,
                const DeviceInfo& device);

  const DeviceInfo* DefaultDevice(absl::Span<const Operand> inputs) const;
  // `input` as a tensor of `dtype` on `device`.
  Tensor Materialize(const Operand& input, DType dtype,
                     const DeviceInfo& device);

  // The tensor itself if it is row-major, and else a copy that is.
  Tensor Packed(const Tensor& tensor,
                absl::Time deadline = absl::InfiniteFuture());
  Tensor Transfer(const Tensor& tensor, const DeviceInfo& device,
                  bool as_mirror);
  absl::StatusOr<HostTensor> FetchSmall(const Tensor& tensor,
                                        absl::Time deadline);
  absl::StatusOr<HostTensor> FetchLarge(const Tensor& tensor,
                                        absl::Time deadline,
                                        const Progress& progress);

  // A stand-in, with only the name, for an op that only workers know.
  absl::StatusOr<const OpDef*> CustomOpNamed(std::string_view name)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::StatusOr<OutputSpecs> InferOnWorker(const OpDef& op, InputSpecs inputs,
                                            const Attrs& attrs,
                                            const DeviceInfo& device,
                                            absl::Time deadline);

  // Puts the question to every worker, and waits for them all. With `watching`,
  // a Find also lists what has left each worker since it answered that.
  absl::StatusOr<Census> AskAll(v1::Question question, absl::Time deadline,
                                const Census* watching = nullptr);
  // Asks a Find so that no name can slip between the workers' answers.
  absl::StatusOr<Census> FindAnywhere(v1::Question question,
                                      absl::Time deadline);
  // Waits for the answer, which is not an error.
  absl::StatusOr<Dispatcher::InquiryPtr> Ask(
      int worker, v1::Question question,
      absl::Span<const TensorHandle* const> tensors, absl::Time deadline);
  absl::StatusOr<Dispatcher::InquiryPtr> OpenFile(const File& file,
                                                  const DeviceInfo& device,
                                                  absl::Time deadline);
  absl::StatusOr<Tensor> Attach(const Dispatcher::Inquiry& inquiry, int index,
                                const DeviceInfo& device, absl::Time deadline);
  // Notes in a Save question when it began, and what the file was then.
  absl::Status BeginSave(int worker, v1::Question& question,
                         absl::Time deadline);
  absl::Status CheckOwn(const Tensor& tensor) const;

  // An embedded worker must not die on a thread of `env_`, so it is kept here
  // until Close() has stopped those.
  std::shared_ptr<WorkerInterface> local_worker_;
  std::future<void> local_worker_stopped_;  // Its destructor waits.
  std::once_flag close_once_;
  const bool embedded_;
  const Credentials credentials_;
  GrpcWorkerEnv env_;
  GrpcWorkerCache cache_;
  HostAllocator* const fetch_allocator_;  // Owned by the next.
  const std::shared_ptr<MemoryPool> fetch_memory_;
  const std::shared_ptr<Dispatcher> dispatcher_;

  // Tensors and callers point into earlier members, so none is ever dropped.
  Mutex mu_;
  std::deque<Members> history_ ABSL_GUARDED_BY(mu_);
  std::map<std::string, OpDef, std::less<>> custom_ops_ ABSL_GUARDED_BY(mu_);
  std::atomic<const Members*> members_;
  std::atomic<int> workers_joined_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SESSION_CORE_H_
