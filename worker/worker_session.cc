#include "worker/worker_session.h"

#include <utility>
#include <vector>

#include "base/errors.h"
#include "worker/queries.h"

namespace farhand::internal {
namespace {

absl::Status SessionClosed() {
  return absl::UnavailableError("the session has closed");
}

std::vector<SessionDevice> NameDevices(const WorkerState& worker,
                                       const v1::Hello& hello) {
  std::vector<SessionDevice> devices;
  for (int id = 0; id < worker.devices.num_devices(); ++id) {
    const DeviceFacts& facts = worker.devices.facts(id);
    devices.push_back(
        {std::make_shared<Place>(Place{hello.task_name(), worker.incarnation,
                                       static_cast<uint32_t>(id)}),
         absl::StrCat(hello.task_name(), "/device:", facts.type, ":",
                      facts.ordinal, " (", hello.address(), ")"),
         worker.devices.copier(id)});
  }
  return devices;
}

}  // namespace

WorkerSession::WorkerSession(const WorkerState& worker, Closure on_drained)
    : strand_(std::make_shared<Strand>(worker.callbacks)),

      on_drained_(std::move(on_drained)) {}

std::shared_ptr<WorkerSession> WorkerSession::Create(
    const WorkerState& worker, const v1::Hello& hello,
    SinkPtr<v1::RunResponse> responses, Closure on_drained) {
  std::shared_ptr<WorkerSession> session(
      new WorkerSession(worker, std::move(on_drained)));
  session->state_ = std::make_unique<SessionState>(SessionState{
      .worker = worker,
      .devices = NameDevices(worker, hello),
      .handles = RemoteMgr::Create(
          RemoteMgr::LocalWorker{hello.task_name(), worker.incarnation}),
      .enter =
          [weak = std::weak_ptr(session)](Closure event) {
            if (const auto live = weak.lock()) live->TakeTurn(std::move(event));
          },
      .replier = Replier(std::move(responses)),
  });
  session->inbox_ = std::make_unique<Inbox>(*session->state_);
  session->outbox_ = std::make_unique<Outbox>(*session->state_);
  session->interpreter_ = std::make_unique<BatchInterpreter>(
      *session->state_, *session->inbox_, *session->outbox_);
  return session;
}

void WorkerSession::Welcome(v1::Welcome welcome) {
  TakeTurn([this, welcome = std::move(welcome)]() mutable {
    state_->replier.Welcome(std::move(welcome));
  });
}

void WorkerSession::Apply(v1::RunRequest batch, std::shared_ptr<void> hold) {
  TakeTurn([this, batch = std::move(batch), hold = std::move(hold)]() mutable {
    if (closing_.has_value()) return;
    absl::Status status = interpreter_->Apply(batch);
    if (!status.ok() || batch.goodbye()) BeginClosing(std::move(status));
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
    closing_.has_value() ? responses->Close(SessionClosed())
                         : SubmitRead(*state_, request, responses, caller_left);
  });
}

void WorkerSession::ReportGpuFault(absl::Status error) {
  TakeTurn(
      [this, error = std::move(error)] { state_->replier.GpuFault(error); });
}

void WorkerSession::Close(absl::Status status) {
  TakeTurn([this, status = std::move(status)]() mutable {
    BeginClosing(std::move(status));
  });
}

void WorkerSession::TakeTurn(Closure event) {
  strand_->Dispatch(
      [self = shared_from_this(), event = std::move(event)]() mutable {
        self->state_->executor.BeginTurn();
        std::exchange(event, nullptr)();
        self->EndTurn();
      });
}

void WorkerSession::EndTurn() {
  Executor& executor = state_->executor;
  if (!executor.Advance() && !std::exchange(next_turn_queued_, true)) {
    TakeTurn([this] { next_turn_queued_ = false; });
  }
  // Peers first: they are on some result's critical path more often.
  outbox_->Flush();
  state_->replier.Flush(executor.finished());
  if (closing_.has_value() && executor.num_tasks() == 0 &&
      on_drained_ != nullptr) {
    state_->replier.Close(*closing_);
    std::exchange(on_drained_, nullptr)();
  }
}

void WorkerSession::BeginClosing(absl::Status status) {
  if (closing_.has_value()) return;
  closing_ = status;
  status = status.ok() ? SessionClosed()
                       : WithContext("the session has closed", status);
  state_->executor.Abort(status);
  inbox_->Fail(std::nullopt, status);
  outbox_->Fail(std::nullopt, status);
  state_->handles->Close(status);
}

}  // namespace farhand::internal
