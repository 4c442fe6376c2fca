#include "worker/torch/engine_queue.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/random/random.h"
#include "base/errors.h"
#include "base/time_span.h"
#include "worker/torch/requests.h"

namespace farhand::internal {

// Keeps a closing session from ending before its engine has.
class EngineQueue::ExitTask final : public Task {
 public:
  ExitTask() : Task(Credit(), {}) {}

  void EngineHasEnded() { Proceed(); }

 private:
  std::string Name() const override { return "the PyTorch engine's end"; }
  void Prepare() override {}
  void Start() override { Finish(); }
};

void EngineQueue::AwaitTurn(Parcel& parcel, Closure on_turn) {
  parcel.on_turn = std::move(on_turn);
  AnnounceTurn();
}

void EngineQueue::MarkReady(Parcel& parcel) {
  parcel.ready = true;
  SendWhatIsReady();
}

void EngineQueue::Withdraw(Parcel& parcel) {
  unsent_.erase(std::ranges::find(unsent_, &parcel));
  SendWhatIsReady();
}

void EngineQueue::Close(const absl::Status& reason) {
  closed_ = reason;
  if (engine_ == nullptr) return;
  engine_->Kill();
  auto task = std::make_unique<ExitTask>();
  exit_task_ = task.get();
  session_.executor.Submit(std::move(task));
}

void EngineQueue::SendWhatIsReady() {
  while (!unsent_.empty() && unsent_.front()->ready) {
    Parcel& parcel = *unsent_.front();
    unsent_.pop_front();
    absl::Status status = closed_;
    int64_t started = 0;
    if (status.ok() && engine_ == nullptr && parcel.needs_engine) {
      started = SteadyNanos();
      status = StartEngine();
      parcel.requests.Prepend(Greeting());
    }
    if (!status.ok()) {
      std::exchange(parcel.done, nullptr)(status);
    } else if (engine_ == nullptr) {
      std::exchange(parcel.done, nullptr)("");
    } else {
      last_storage_sent_ = std::max(last_storage_sent_, parcel.last_storage);
      if (parcel.recording != recording_) SwitchTiming(parcel, started);
      sent_.push_back(&parcel);
      engine_->Send(std::move(parcel.requests), parcel.destination);
    }
  }
  AnnounceTurn();
}

void EngineQueue::AnnounceTurn() {
  if (sent_.empty() && !unsent_.empty() && unsent_.front()->on_turn != nullptr)
    std::exchange(unsent_.front()->on_turn, nullptr)();
}

absl::Status EngineQueue::StartEngine() {
  FARHAND_RETURN_IF_ERROR(
      CheckTorchAllowed(session_.worker.options.torch, session_.hello));
  // `this` outlives the engine, since Close() keeps the session until then.
  const auto& enter = session_.enter;
  absl::StatusOr<std::shared_ptr<EngineProcess>> engine = EngineProcess::Start(
      session_.worker,
      {.on_reply =
           [this, enter](absl::StatusOr<std::string> result) {
             enter([this, result = std::move(result)]() mutable {
               OnReply(std::move(result));
             });
           },
       .on_spans =
           [this, enter](std::vector<pytorch::Span> spans) {
             enter([this, spans = std::move(spans)] { OnSpans(spans); });
           },
       .is_behind_other_work =
           [this, enter] {
             const auto answer = std::make_shared<Future<bool>>();
             enter([this, answer] {
               answer->Resolve(
                   closed_.ok() && !sent_.empty() &&
                   !session_.executor.IsOldest(*sent_.front()->task));
             });
             return answer->Wait().ok() && *answer->result();
           },
       .on_exit =
           [this, enter](std::string cause) {
             enter([this, cause = std::move(cause)] { OnExit(cause); });
           }});
  if (!engine.ok())
    return earlier_loss_ = Loss("could not start", engine.status().message());
  engine_ = *std::move(engine);
  return absl::OkStatus();
}

std::string EngineQueue::Greeting() const {
  std::string requests;
  if (!earlier_loss_.ok())
    requests = TextRequest(RequestKind::kEarlierLoss, 0,
                           ErrorForEngine(earlier_loss_));
  for (uint32_t device = 0; device < session_.devices.size(); ++device) {
    requests += TextRequest(RequestKind::kLabel, device,
                            session_.devices[device].label);
  }
  return requests;
}

void EngineQueue::SwitchTiming(Parcel& parcel, int64_t started) {
  const bool on = parcel.recording != nullptr;
  parcel.requests.Prepend(BytesOf(pytorch::Request{
      .kind = on ? RequestKind::kStartTiming : RequestKind::kStopTiming,
      .id = static_cast<uint64_t>(started)}));
  if (on) {
    recording_ = parcel.recording;
  } else {
    // The parcel that stops the timing brings the recording's last spans.
    parcel.recording = std::exchange(recording_, nullptr);
  }
}

void EngineQueue::OnSpans(const std::vector<pytorch::Span>& spans) {
  if (sent_.empty() || sent_.front()->recording == nullptr) return;
  for (const pytorch::Span& span : spans) {
    const std::string_view padded(span.name.data(), span.name.size());
    sent_.front()->recording->Add({.kind = v1::Trace::TORCH_OP,
                                   .name = padded.substr(0, padded.find('\0')),
                                   .device = span.device,
                                   .failed = span.failed != 0},
                                  {span.start, span.end});
  }
}

void EngineQueue::OnReply(absl::StatusOr<std::string> result) {
  Parcel& parcel = *sent_.front();
  sent_.pop_front();
  std::exchange(parcel.done, nullptr)(std::move(result));
  AnnounceTurn();
}

void EngineQueue::OnExit(const std::string& cause) {
  engine_ = nullptr;
  recording_ = nullptr;
  absl::Status loss = closed_;
  if (closed_.ok()) {
    loss = Loss("has ended, and its tensors are lost", cause);
    LOG(WARNING) << "for " << Quote(session_.hello.client())
                 << ", a PyTorch engine has ended: " << cause;
    session_.worker.counters->Count(ErrorKind::kOp);
    session_.replier.EngineLoss(loss, last_storage_sent_);
    earlier_loss_ = loss;
  }
  while (!sent_.empty()) OnReply(loss);
  if (exit_task_ != nullptr) exit_task_->EngineHasEnded();
}

absl::Status EngineQueue::Loss(std::string_view what,
                               std::string_view cause) const {
  // By the token, the next engine learns when the program has seen the error.
  // These are apart from those of arrays' writes and of engines.
  constexpr uint64_t kFirstToken = uint64_t{1} << 62;
  return WithWriteToken(
      absl::Uniform(absl::BitGen(), kFirstToken, 2 * kFirstToken),
      absl::UnavailableError(absl::StrCat(
          "the PyTorch engine on ", session_.hello.task_name(), " (",
          session_.hello.address(), ") ", what, ": ", cause)));
}

}  // namespace farhand::internal
