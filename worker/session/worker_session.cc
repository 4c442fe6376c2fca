#include "worker/session/worker_session.h"

#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "worker/session/session_report.h"
#include "worker/transfer/read_tasks.h"

namespace farhand::internal {
namespace {

absl::Status SessionClosed() {
  return absl::UnavailableError("the session has closed");
}

}  // namespace

WorkerSession::WorkerSession(const WorkerContext& worker, uint64_t number,
                             Closure on_drained)
    : strand_(std::make_shared<Strand>(worker.callbacks)),
      number_(number),
      lease_(worker.options.lease),
      on_drained_(std::move(on_drained)) {}

std::shared_ptr<WorkerSession> WorkerSession::Create(
    const WorkerContext& worker, const v1::Hello& hello, uint64_t number,
    Closure on_drained) {
  std::shared_ptr<WorkerSession> session(
      new WorkerSession(worker, number, std::move(on_drained)));
  session->context_ = std::make_unique<SessionContext>(
      worker, hello, [weak = std::weak_ptr(session)](Closure event) {
        if (const auto live = weak.lock()) live->TakeTurn(std::move(event));
      });
  SessionContext& context = *session->context_;
  if (session->lease_ == absl::ZeroDuration()) context.replier.StopKeeping();
  session->peers_ = std::make_unique<PeerDirectory>(context);
  session->inbox_ = std::make_unique<Inbox>(context, *session->peers_);
  session->outbox_ = std::make_unique<Outbox>(context, *session->peers_);
  session->interpreter_ = std::make_unique<BatchInterpreter>(
      context, *session->inbox_, *session->outbox_);
  return session;
}

void WorkerSession::Connect(ReplyStream stream, uint64_t epoch,
                            uint64_t replies_received, v1::Welcome welcome) {
  TakeTurn([this, stream = std::move(stream), epoch, replies_received,
            welcome = std::move(welcome)]() mutable {
    if (closing_.has_value()) return stream->Close(*closing_);
    if (epoch_ >= epoch)
      return stream->Close(absl::AbortedError("a later op stream took over"));
    epoch_ = epoch;
    silent_ticks_ = 0;
    context_->replier.Confirm(replies_received);
    context_->replier.Connect(std::move(stream), std::move(welcome));
  });
}

void WorkerSession::Apply(ReplyStream stream, v1::RunRequest batch) {
  std::shared_ptr<void> hold = stream->HoldReads();
  TakeTurn([this, stream = std::move(stream), batch = std::move(batch),
            hold = std::move(hold)]() mutable {
    if (closing_.has_value() || stream != context_->replier.stream()) return;
    silent_ticks_ = 0;
    context_->replier.Confirm(batch.replies_received());
    absl::Status status = interpreter_->Apply(batch);
    if (!status.ok()) context_->worker.counters->Count(ErrorKind::kProtocol);
    if (!status.ok() || batch.goodbye()) BeginClosing(std::move(status));
  });
}

void WorkerSession::Disconnect(ReplyStream stream) {
  TakeTurn([this, stream = std::move(stream)] {
    if (stream != context_->replier.stream()) return;
    context_->replier.Disconnect();
    if (lease_ == absl::ZeroDuration()) BeginClosing(absl::OkStatus());
  });
}

void WorkerSession::Tick() {
  TakeTurn([this] {
    if (closing_.has_value()) return;
    if (++silent_ticks_ < kTicksInLease) return peers_->Tick();
    context_->worker.counters->Count(ErrorKind::kLease);
    LOG(WARNING) << "freeing session " << number_ << " of "
                 << Quote(context_->hello.client()) << ": its lease expired";
    BeginClosing(absl::AbortedError(absl::StrCat(
        "the session's lease expired after ", absl::FormatDuration(lease_))));
  });
}

void WorkerSession::WithInbox(
    absl::AnyInvocable<void(absl::StatusOr<Inbox*>) &&> visit) {
  TakeTurn([this, visit = std::move(visit)]() mutable {
    std::move(visit)(closing_.has_value()
                         ? absl::StatusOr<Inbox*>(SessionClosed())
                         : inbox_.get());
  });
}

void WorkerSession::Read(v1::ReadRequest request,
                         SinkPtr<v1::ReadResponse> responses,
                         std::shared_ptr<Completion> caller_left) {
  TakeTurn([this, request = std::move(request),
            responses = std::move(responses),
            caller_left = std::move(caller_left)] {
    if (closing_.has_value()) return responses->Close(SessionClosed());
    SubmitRead(
        *context_,
        request.send() != 0
            ? outbox_->Held(request.send())
            : context_->handles.table().Deserialize(request.tensor()),
        {request.offset(), request.end() != 0 ? request.end() : UINT64_MAX},
        responses, caller_left);
  });
}

void WorkerSession::Inspect(SinkPtr<v1::InspectResponse> responses,
                            std::shared_ptr<void> hold) {
  TakeTurn([this, responses = std::move(responses), hold = std::move(hold)] {
    v1::InspectResponse response;
    v1::SessionReport& report = *response.mutable_session() =
        ReportOn(*context_);
    interpreter_->torch().AddTo(report);
    report.set_number(number_);
    report.set_silent_ms(
        absl::ToInt64Milliseconds(lease_ * silent_ticks_ / kTicksInLease));
    responses->Send(std::move(response));
  });
}

void WorkerSession::ReportGpuFault(absl::Status error) {
  TakeTurn(
      [this, error = std::move(error)] { context_->replier.GpuFault(error); });
}

void WorkerSession::Evict(std::string_view reason) {
  TakeTurn([this, status = absl::AbortedError(reason)] {
    context_->replier.Close(status);
    BeginClosing(status);
  });
}

void WorkerSession::TakeTurn(Closure event) {
  strand_->Dispatch(
      [self = shared_from_this(), event = std::move(event)]() mutable {
        self->context_->executor.BeginTurn();
        std::exchange(event, nullptr)();
        self->EndTurn();
      });
}

void WorkerSession::EndTurn() {
  if (context_->replier.unconfirmed_bytes() > kMostUnreadBytes) {
    BeginClosing(absl::ResourceExhaustedError(
        absl::StrCat("over ", FormatBytes(kMostUnreadBytes),
                     " of replies were left unread")));
  }
  Executor& executor = context_->executor;
  if (!executor.EndTurn() && !std::exchange(next_turn_queued_, true)) {
    TakeTurn([this] { next_turn_queued_ = false; });
  }
  if (executor.needs_ticks() && !std::exchange(executor_tick_queued_, true))
    QueueExecutorTick();
  // Send to peers before the client, because what a peer gets is more often on
  // the critical path of some result.
  outbox_->Flush();
  context_->replier.Flush(executor.finished());
  if (closing_.has_value() && executor.num_tasks() == 0 &&
      on_drained_ != nullptr) {
    context_->replier.Close(*closing_);
    std::exchange(on_drained_, nullptr)();
  }
}

void WorkerSession::QueueExecutorTick() {
  context_->worker.timers->RunAt(absl::Now() + MemoryAdmission::kTickInterval,
                                 [this, enter = context_->enter](bool fired) {
                                   if (!fired)
                                     return;  // The worker is stopping.
                                   enter([this] {
                                     executor_tick_queued_ = false;
                                     context_->executor.Tick();
                                   });
                                 });
}

void WorkerSession::BeginClosing(absl::Status status) {
  if (closing_.has_value()) return;
  closing_ = status;
  status = absl::UnavailableError(
      absl::StrCat("the session on ", context_->hello.task_name(), " (",
                   context_->hello.address(), ") has closed",
                   status.ok() ? "" : ": ", status.message()));
  context_->replier.StopKeeping();
  inbox_->Fail(std::nullopt, status);
  context_->executor.Abort(status);
  peers_->Close();
  interpreter_->Close(status);
  context_->handles.table().Close(status);
}

}  // namespace farhand::internal
