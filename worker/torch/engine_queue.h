#ifndef FARHAND_WORKER_TORCH_ENGINE_QUEUE_H_
#define FARHAND_WORKER_TORCH_ENGINE_QUEUE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "worker/context/session_context.h"
#include "worker/torch/engine_process.h"

namespace farhand::internal {

// Hands one session's requests to its PyTorch engine, strictly in order. It
// starts the engine when one is first needed, and again after one has ended.
// Use it on the session's strand.
class EngineQueue {
 public:
  // A run of requests, which the engine answers as one.
  struct Parcel {
    const Task* task = nullptr;  // That it belongs to.
    absl::Cord requests;         // They end with their only kReport.
    BufferPtr destination;       // See EngineProcess::Send().
    // The op id of the last storage that it declares, or 0.
    uint64_t last_storage = 0;
    // If false, it only releases storages, and no engine is started for it.
    bool needs_engine = true;
    // Where its instructions are recorded, or null.
    std::shared_ptr<Recording> recording;
    // A parcel that is not ready holds up those behind it.
    bool ready = false;
    // If set, called once the engine has finished all earlier parcels.
    Closure on_turn;
    // Called once, after which the queue does not touch the parcel.
    absl::AnyInvocable<void(absl::StatusOr<std::string>) &&> done;
  };

  explicit EngineQueue(SessionContext& session) : session_(session) {}

  // Gives `parcel` its place in the order. It must stay alive until it is done
  // or has been withdrawn.
  void Add(Parcel& parcel) { unsent_.push_back(&parcel); }
  void AwaitTurn(Parcel& parcel, Closure on_turn);
  // Call when the parcel is complete.
  void MarkReady(Parcel& parcel);
  // For a parcel that is not ready, and never will be.
  void Withdraw(Parcel& parcel);

  // Kills the engine, and fails every parcel from now on with `reason`. The
  // session has an unfinished task until the process is gone.
  void Close(const absl::Status& reason);

  // Null while none is running.
  const EngineProcess* engine() const { return engine_.get(); }

 private:
  class ExitTask;

  void SendWhatIsReady();
  void AnnounceTurn();
  absl::Status StartEngine();
  // The requests that a new engine gets first.
  std::string Greeting() const;
  // Has the engine time its instructions if, and only if, `parcel` has a
  // recording. `started` is when the engine was started for this parcel, or 0.
  void SwitchTiming(Parcel& parcel, int64_t started);
  void OnSpans(const std::vector<pytorch::Span>& spans);
  void OnReply(absl::StatusOr<std::string> result);
  void OnExit(const std::string& cause);
  absl::Status Loss(std::string_view what, std::string_view cause) const;

  SessionContext& session_;
  std::shared_ptr<EngineProcess> engine_;
  std::deque<Parcel*> unsent_;
  std::deque<Parcel*> sent_;
  uint64_t last_storage_sent_ = 0;
  // That of the last parcel which this engine was sent.
  std::shared_ptr<Recording> recording_;
  // What the next engine is to say of the storages that it never had.
  absl::Status earlier_loss_;
  absl::Status closed_;
  ExitTask* exit_task_ = nullptr;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TORCH_ENGINE_QUEUE_H_
