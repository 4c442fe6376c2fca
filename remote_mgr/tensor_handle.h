#ifndef FARHAND_REMOTE_MGR_TENSOR_HANDLE_H_
#define FARHAND_REMOTE_MGR_TENSOR_HANDLE_H_

#include <atomic>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/future.h"
#include "base/mutex.h"
#include "remote_mgr/handle_id.h"
#include "tensor/strided_tensor.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

// One device, in one session on one run of one worker.
struct Place {
  bool SameDevice(const Place& other) const {
    return device == other.device && worker == other.worker;
  }

  std::string worker;  // "/job:worker/task:1"
  // In the client, 0 until the worker has said; that is before it confirms any
  // handle.
  std::atomic<uint64_t> incarnation = 0;
  uint32_t device = 0;  // Its index on the worker.
  // If set, it fails when all tensors there are lost, ready or not.
  std::shared_ptr<const Completion> lost;
};
using PlacePtr = std::shared_ptr<const Place>;

// Where a tensor has been confirmed to be.
struct RemoteAddress {
  PlacePtr place;
  HandleId id;
};

class TensorHandle;
using HandlePtr = std::shared_ptr<TensorHandle>;

// A tensor that may not exist yet. Its spec and its place are known from the
// start. It is pending, and then for good either failed or ready: with its
// value on the worker that has it, and with its remote address anywhere else.
// Thread-safe.
class TensorHandle {
 public:
  // Without a buffer where the value is in another process.
  using Content = StridedTensor;

  TensorHandle(HandleId id, TensorSpec spec, PlacePtr place)
      : id_(id), spec_(std::move(spec)), place_(std::move(place)) {}

  // A handle whose op was refused. Its spec and place mean nothing.
  static HandlePtr Failed(HandleId id, absl::Status error);

  HandleId id() const { return id_; }
  const TensorSpec& spec() const { return spec_; }
  const PlacePtr& place() const { return place_; }

  // The first of these wakes every waiter; later ones change nothing. Call with
  // no lock held.
  void SetValue(StridedTensor value) { content_.Resolve(std::move(value)); }
  void Confirm() { content_.Resolve(Content()); }
  void Fail(absl::Status error) { content_.Resolve(std::move(error)); }

  // On a worker: fails the output of a write, which keeps the array's value for
  // the next write. Only the session's strand uses these two.
  void FailAndKeep(absl::Status error, StridedTensor value) {
    kept_ = std::make_unique<StridedTensor>(std::move(value));
    Fail(std::move(error));
  }
  const StridedTensor* kept() const { return kept_.get(); }

  Future<Content>& content() { return content_; }
  bool pending() const { return !content_.resolved(); }
  // OK unless it has failed, or its place is lost.
  absl::Status status() const {
    if (content_.failed()) return content_.result().status();
    return place_->lost != nullptr && place_->lost->resolved()
               ? place_->lost->result().status()
               : absl::OkStatus();
  }

  // Null unless it is ready, and in this process.
  const StridedTensor* value() const {
    return pending() || content_.failed() ||
                   content_.result()->buffer == nullptr
               ? nullptr
               : &*content_.result();
  }

  // Blocks until it is ready or has failed. Call with no lock held.
  absl::StatusOr<RemoteAddress> WaitForAddress(absl::Time deadline);

  // ---- Mirrors: copies on other devices, kept while this handle lives ----

  // Null if there is none, or it has failed, or its worker has since restarted.
  HandlePtr FindMirror(const Place& place) const ABSL_LOCKS_EXCLUDED(mu_);

  // Returns the mirror that it replaces, for the caller to drop with no lock
  // held.
  [[nodiscard]] HandlePtr SetMirror(HandlePtr mirror) ABSL_LOCKS_EXCLUDED(mu_);

  void DropMirrors() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  const HandleId id_;
  const TensorSpec spec_;
  const PlacePtr place_;

  Future<Content> content_;
  std::unique_ptr<const StridedTensor> kept_;

  mutable Mutex mu_;
  // One word, as a worker may have millions of handles.
  std::forward_list<HandlePtr> mirrors_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_REMOTE_MGR_TENSOR_HANDLE_H_
