#ifndef FARHAND_REMOTE_MGR_TENSOR_HANDLE_H_
#define FARHAND_REMOTE_MGR_TENSOR_HANDLE_H_

#include <atomic>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/future.h"
#include "base/mutex.h"
#include "remote_mgr/handle_id.h"
#include "tensor/strided_tensor.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

// Where a tensor is meant to be: one device, in one session on one run of one
// worker. All handles for that device share one Place.
struct Place {
  bool SameDevice(const Place& other) const {
    return device == other.device && worker == other.worker;
  }

  std::string worker;  // "/job:worker/task:1"
  // Which run of the worker. A client can issue ops before the worker has
  // answered its hello, and until then this is 0.
  std::atomic<uint64_t> incarnation = 0;
  uint32_t device = 0;  // An index among the worker's devices.
  // In the client: fails when the link to the worker is lost, and with it every
  // tensor at this place, ready or not. Null on a worker.
  std::shared_ptr<const Completion> lost;
};
using PlacePtr = std::shared_ptr<const Place>;

// Names a tensor from outside the process that holds it.
struct RemoteAddress {
  friend bool operator==(const RemoteAddress&, const RemoteAddress&) = default;

  std::string worker;
  uint64_t incarnation = 0;
  HandleId id;  // The op that made the tensor, and which of its outputs.
};

class TensorHandle;
using HandlePtr = std::shared_ptr<TensorHandle>;

// A tensor that may not exist yet. Its dtype, shape and place are known from
// the start. The rest is a future, which is pending at first and then resolves,
// once and for good, to one of three things:
//
//   a value            on the worker that has the tensor
//   a remote address   in the client, once the worker says that it is ready
//   an error           on either
//
// Thread-safe.
class TensorHandle {
 public:
  using Content = std::variant<StridedTensor, RemoteAddress>;

  TensorHandle(HandleId id, TensorSpec spec, PlacePtr place)
      : id_(id), spec_(std::move(spec)), place_(std::move(place)) {}

  // A handle for an op that was refused. Its spec and place mean nothing.
  static HandlePtr Failed(HandleId id, absl::Status error);

  HandleId id() const { return id_; }
  const TensorSpec& spec() const { return spec_; }
  const PlacePtr& place() const { return place_; }

  // Each of these resolves the future and wakes every waiter. Only the first
  // call has an effect. Call with no lock held.
  void SetValue(StridedTensor value) { content_.Resolve(std::move(value)); }
  void SetRemoteAddress(RemoteAddress address) {
    content_.Resolve(std::move(address));
  }
  void Fail(absl::Status error) { content_.Resolve(std::move(error)); }

  // On a worker, for a write that was refused: fails the write's output, but
  // keeps the array's old value in it, so that the next write can go on from
  // there. Call these two only on the session's strand.
  void FailAndKeep(absl::Status error, StridedTensor value) {
    kept_ = std::make_unique<StridedTensor>(std::move(value));
    Fail(std::move(error));
  }
  const StridedTensor* kept() const { return kept_.get(); }

  Future<Content>& content() { return content_; }
  bool pending() const { return !content_.resolved(); }
  // OK unless the tensor has failed, or its place has been lost.
  absl::Status status() const {
    if (content_.failed()) return content_.result().status();
    return place_->lost != nullptr && place_->lost->resolved()
               ? place_->lost->result().status()
               : absl::OkStatus();
  }

  // Null unless the tensor is ready and in this process.
  const StridedTensor* value() const { return ResolvedTo<StridedTensor>(); }

  // The remote address, if the future has resolved to one. Otherwise the
  // address that follows from the handle's place and id. Does not wait.
  RemoteAddress address() const;

  // Blocks until the tensor is ready, and returns its address or its error.
  // Call with no lock held.
  absl::StatusOr<RemoteAddress> WaitForAddress(absl::Time deadline);

  // ---- Mirrors ----
  //
  // A mirror is a copy of this tensor on another device, which an op there
  // needed. The handle keeps it for later ops, for as long as it lives itself.

  // The mirror at `place`. Null if there is none, if it has failed, or if it
  // was on an earlier run of that worker.
  HandlePtr FindMirror(const Place& place) const ABSL_LOCKS_EXCLUDED(mu_);

  // Returns the mirror that `mirror` replaces, if any. The caller must drop
  // that with no lock held.
  [[nodiscard]] HandlePtr SetMirror(HandlePtr mirror) ABSL_LOCKS_EXCLUDED(mu_);

  void DropMirrors() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  template <typename T>
  const T* ResolvedTo() const {
    return content_.resolved() && content_.result().ok()
               ? std::get_if<T>(&*content_.result())
               : nullptr;
  }

  const HandleId id_;
  const TensorSpec spec_;
  const PlacePtr place_;

  Future<Content> content_;
  std::unique_ptr<const StridedTensor> kept_;

  mutable Mutex mu_;
  // An empty list takes one word, and a worker may have millions of handles.
  std::forward_list<HandlePtr> mirrors_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_REMOTE_MGR_TENSOR_HANDLE_H_
