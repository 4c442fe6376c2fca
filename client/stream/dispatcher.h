#ifndef FARHAND_CLIENT_STREAM_DISPATCHER_H_
#define FARHAND_CLIENT_STREAM_DISPATCHER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/thread_pool.h"
#include "client/stream/link_set.h"
#include "client/trace/client_log.h"
#include "remote_mgr/remote_mgr.h"

namespace farhand::internal {

class Relays;

// The state that all of a session's op streams share: the links, the counter of
// op ids, and the one mutex that guards both. A Transaction is the only way to
// reach them; see there for why one mutex covers all workers.
//
// Thread-safe. Own it through a shared_ptr: handles and callbacks keep it
// alive. It owns no thread, so any thread may drop the last reference.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  // `hello` has the fields that are the same for every worker. `torch_secrets`
  // go by WorkerInfo::index, so that no worker learns another's.
  Dispatcher(v1::Hello hello, std::vector<std::string> torch_secrets,
             std::shared_ptr<PolledQueue> queue,
             std::shared_ptr<ThreadPool> callbacks);

  // The session's handles. The table's references own nothing on the workers.
  RemoteMgr& handles() const { return *handles_; }
  Relays& relays() const { return *relays_; }
  // It is on while the session is profiled.
  ClientLog& log() { return log_; }
  const std::shared_ptr<PolledQueue>& queue() const { return queue_; }
  const std::shared_ptr<ThreadPool>& callbacks() const { return callbacks_; }

 private:
  friend class Transaction;

  // Sends the link's batches until none is due. The calling thread must have
  // made itself the link's sender.
  void SendDueBatches(Link& link) ABSL_LOCKS_EXCLUDED(mu_);
  // See BatchQueue.
  void ScheduleEndOfRest(LinkPtr link) ABSL_LOCKS_EXCLUDED(mu_);
  // Has a thread of the callback pool send whatever is due by then.
  void ScheduleSend(LinkPtr link) ABSL_LOCKS_EXCLUDED(mu_);

  const v1::Hello hello_;
  const std::vector<std::string> torch_secrets_;
  const std::shared_ptr<PolledQueue> queue_;
  const std::shared_ptr<ThreadPool> callbacks_;
  const std::shared_ptr<RemoteMgr> handles_ = RemoteMgr::Create();
  const std::shared_ptr<Relays> relays_;
  ClientLog log_;

  // Guards the members below, and the links. A Transaction holds it from its
  // constructor to its destructor, which the annotations cannot express.
  Mutex mu_;
  CondVar link_changed_;
  LinkSet links_;
  uint64_t last_op_id_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_DISPATCHER_H_
