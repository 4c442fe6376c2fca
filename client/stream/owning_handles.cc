#include "client/stream/owning_handles.h"

#include <memory>
#include <utility>

#include "base/thread_rules.h"
#include "client/stream/transaction.h"

namespace farhand::internal {
namespace {

// An owning handle is a shared_ptr that points at the table's TensorHandle, but
// counts references to one of these.
class Ownership {
 public:
  Ownership(std::shared_ptr<Dispatcher> dispatcher, int worker,
            HandlePtr handle)
      : dispatcher_(std::move(dispatcher)),
        worker_(worker),
        handle_(std::move(handle)) {}

  ~Ownership() {
    // A lock is held only if a failed allocation is unwinding a Transaction.
    // The tensor then stays until the session closes, which is better than a
    // deadlock.
    CheckNoLockHeld("releasing a tensor");
    if (this_thread_state.locks_held > 0) return;
    handle_->DropMirrors();
    // The table lacks it if a write has consumed it, or the session has closed.
    if (!dispatcher_->handles().Delete(handle_->id()).ok()) return;
    Transaction transaction(*dispatcher_);
    Link& link = transaction.links().Latest(worker_);
    if (!link.Holds(*handle_)) return;
    link.ReturnHandle();
    transaction.Batch(link).Append(v1::RELEASE, {handle_->id().word()});
  }

 private:
  const std::shared_ptr<Dispatcher> dispatcher_;
  const int worker_;
  const HandlePtr handle_;
};

}  // namespace

Handles NewOwningHandles(Dispatcher& dispatcher, const Link& link,
                         const DeviceInfo& device, uint64_t op_id,
                         absl::Span<TensorSpec> specs) {
  Handles handles;
  for (TensorSpec& spec : specs) {
    handles.push_back(std::make_shared<TensorHandle>(
        HandleId(op_id, handles.size()), std::move(spec), link.place(device)));
  }
  // This fails only while the session is closing, which fails the handles too.
  dispatcher.handles().AddOutputs(handles).IgnoreError();
  for (HandlePtr& handle : handles) {
    TensorHandle* const pointer = handle.get();
    handle =
        HandlePtr(std::make_shared<Ownership>(dispatcher.shared_from_this(),
                                              device.worker, std::move(handle)),
                  pointer);
  }
  return handles;
}

HandlePtr NewOwningHandle(Dispatcher& dispatcher, const Link& link,
                          const DeviceInfo& device, uint64_t op_id,
                          TensorSpec spec) {
  return std::move(
      NewOwningHandles(dispatcher, link, device, op_id, {&spec, 1}).front());
}

}  // namespace farhand::internal
