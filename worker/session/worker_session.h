#ifndef FARHAND_WORKER_SESSION_WORKER_SESSION_H_
#define FARHAND_WORKER_SESSION_WORKER_SESSION_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/strand.h"
#include "worker/context/session_context.h"
#include "worker/session/batch_interpreter.h"
#include "worker/transfer/inbox.h"
#include "worker/transfer/outbox.h"
#include "worker/transfer/peer_directory.h"

namespace farhand::internal {

// One client's tensors and work on this worker. A session survives a broken op
// stream: it ends when the client says goodbye, or has been silent for a whole
// lease (see WorkerOptions::lease). Thread-safe.
//
// All of the session's state belongs to its strand, a queue of closures that
// run one at a time, so the state needs no mutex. Each event, such as a batch
// or a finished kernel, is one "turn" on the strand: handle the event, start
// the tasks that it made ready, and send the replies. A turn is short, and work
// that is left over goes to the back of the callback pool, so no session holds
// up the others.
class WorkerSession : public std::enable_shared_from_this<WorkerSession> {
 public:
  // The session runs `on_drained` once it has closed, its last task has
  // finished, and it will never use `worker` again. `number` identifies the
  // session in logs and status reports.
  static std::shared_ptr<WorkerSession> Create(const WorkerContext& worker,
                                               const v1::Hello& hello,
                                               uint64_t number,
                                               Closure on_drained);

  // Makes `stream` the session's op stream, unless an earlier stream had the
  // same or a higher `epoch`. Apply() and Disconnect() ignore every stream but
  // the current one.
  void Connect(ReplyStream stream, uint64_t epoch, uint64_t replies_received,
               v1::Welcome welcome);
  void Apply(ReplyStream stream, v1::RunRequest batch);
  void Disconnect(ReplyStream stream);

  // Call kTicksInLease times in each lease. The session closes after that many
  // ticks in a row without a message from its client.
  void Tick();

  // Runs `visit` on the strand, with the inbox, or with an error if the session
  // is closing.
  void WithInbox(absl::AnyInvocable<void(absl::StatusOr<Inbox*>) &&> visit);

  // Serves a Read call; see SubmitRead().
  void Read(v1::ReadRequest request, SinkPtr<v1::ReadResponse> responses,
            std::shared_ptr<Completion> caller_left);

  // Sends one SessionReport to `responses`, and keeps `hold` alive until then.
  void Inspect(SinkPtr<v1::InspectResponse> responses,
               std::shared_ptr<void> hold);

  void ReportGpuFault(absl::Status error);

  // Tells the client at once that the session is gone, and frees everything.
  void Evict(std::string_view reason);

  int64_t num_handles() const { return context_->handles.table().size(); }

 private:
  WorkerSession(const WorkerContext& worker, uint64_t number,
                Closure on_drained);

  void TakeTurn(Closure event);
  void EndTurn();
  void QueueExecutorTick();
  // Cancels every task and drops every handle. The op stream ends with `status`
  // once everything has been freed.
  void BeginClosing(absl::Status status);

  const std::shared_ptr<Strand> strand_;
  const uint64_t number_;
  const absl::Duration lease_;

  // Create() sets the pointers. After that, use the members from here on only
  // on the strand.
  std::unique_ptr<SessionContext> context_;
  std::unique_ptr<PeerDirectory> peers_;
  std::unique_ptr<Inbox> inbox_;
  std::unique_ptr<Outbox> outbox_;
  std::unique_ptr<BatchInterpreter> interpreter_;

  std::optional<uint64_t> epoch_;
  int silent_ticks_ = 0;
  std::optional<absl::Status> closing_;
  Closure on_drained_;
  bool next_turn_queued_ = false;
  bool executor_tick_queued_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_WORKER_SESSION_H_
