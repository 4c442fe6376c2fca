#ifndef FARHAND_WORKER_WORKER_SESSION_H_
#define FARHAND_WORKER_WORKER_SESSION_H_

#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/strand.h"
#include "worker/batch_interpreter.h"
#include "worker/inbox.h"
#include "worker/outbox.h"
#include "worker/session_state.h"

namespace farhand::internal {

// One client's tensors and work on this worker. Thread-safe.
//
// Every event is one turn on the session's strand: handle it, start what it
// made possible, send what there is to say. A turn is short, and work that is
// left over goes to the back of the callback pool, so sessions take turns.
class WorkerSession : public std::enable_shared_from_this<WorkerSession> {
 public:
  // Runs `on_drained` once the session has closed, its last task has finished,
  // and it will never use `worker` again.
  static std::shared_ptr<WorkerSession> Create(
      const WorkerState& worker, const v1::Hello& hello,
      SinkPtr<v1::RunResponse> responses, Closure on_drained);

  void Welcome(v1::Welcome welcome);
  // Keeps `hold` until the batch has been applied.
  void Apply(v1::RunRequest batch, std::shared_ptr<void> hold);

  // Runs `visit` on the strand, with the inbox or the reason that it is closed.
  void WithInbox(absl::AnyInvocable<void(absl::StatusOr<Inbox*>) &&> visit);

  // See SubmitRead().
  void Read(v1::ReadRequest request, SinkPtr<v1::ReadResponse> responses,
            std::shared_ptr<Completion> caller_left);

  void ReportGpuFault(absl::Status error);

  // Fails what is pending, frees everything, then ends the op stream with
  // `status`.
  void Close(absl::Status status);

  int64_t num_handles() const { return state_->handles->size(); }

 private:
  WorkerSession(const WorkerState& worker, Closure on_drained);

  void TakeTurn(Closure event);
  void EndTurn();
  void BeginClosing(absl::Status status);

  const std::shared_ptr<Strand> strand_;

  // Set by Create(), then on the strand.
  std::unique_ptr<SessionState> state_;
  std::unique_ptr<Inbox> inbox_;
  std::unique_ptr<Outbox> outbox_;
  std::unique_ptr<BatchInterpreter> interpreter_;

  std::optional<absl::Status> closing_;
  Closure on_drained_;
  bool next_turn_queued_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_WORKER_SESSION_H_
