#include "worker_cache/transport/local_worker.h"

#include <utility>

#include "base/errors.h"
#include "base/strand.h"

namespace farhand::internal {
namespace {

// One call. Both directions go through its strand.
template <typename Request, typename Response>
struct LocalCall {
  void End(const absl::Status& status) {
    if (responses == nullptr) return;
    if (cancel_deadline) cancel_deadline();
    if (requests != nullptr) std::exchange(requests, nullptr)->Close(status);
    std::exchange(responses, nullptr)->Close(WithContext(description, status));
  }

  const std::shared_ptr<Strand> strand;
  const std::string description;
  // Both sinks are null once the call has ended.
  SinkPtr<Response> responses;
  SinkPtr<Request> requests;
  Canceller cancel_deadline;
};

// Forwards to one of a call's sinks.
template <typename Call, typename Message>
class LocalSink final : public Sink<Message> {
 public:
  LocalSink(std::shared_ptr<Call> call, SinkPtr<Message> Call::* target)
      : call_(std::move(call)), target_(target) {}

  void Send(Message message) override {
    call_->strand->Post([call = call_, target = target_,
                         message = std::move(message)]() mutable {
      if (const SinkPtr<Message>& sink = (*call).*target)
        sink->Send(std::move(message));
    });
  }

  void Close(absl::Status status) override {
    call_->strand->Post(
        [call = call_, status = std::move(status)] { call->End(status); });
  }

  bool in_process() const override { return true; }

 private:
  const std::shared_ptr<Call> call_;
  SinkPtr<Message> Call::* const target_;
};

class LocalWorker final : public WorkerInterface {
 public:
  LocalWorker(std::string label, std::shared_ptr<WorkerInterface> worker,
              std::shared_ptr<PolledQueue> queue,
              std::shared_ptr<ThreadPool> callbacks)
      : label_(std::move(label)),
        queue_(std::move(queue)),
        callbacks_(std::move(callbacks)),
        worker_(std::move(worker)) {}

  Canceller Describe(absl::Time deadline, DescribeCallback done) override {
    const std::shared_ptr<WorkerInterface> worker = Target();
    if (worker == nullptr) {
      std::move(done)(Disconnected());
      return [] {};
    }
    return worker->Describe(
        deadline, [callbacks = callbacks_,
                   done = std::move(done)](auto response) mutable {
          callbacks->Schedule([done = std::move(done),
                               response = std::move(response)]() mutable {
            std::move(done)(std::move(response));
          });
        });
  }

  SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                              absl::Time deadline) override {
    return Call("Run", &WorkerInterface::Run, std::move(responses), deadline);
  }
  SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                absl::Time deadline) override {
    return Call("Push", &WorkerInterface::Push, std::move(responses), deadline);
  }
  SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                  absl::Time deadline) override {
    return Call("Write", &WorkerInterface::Write, std::move(responses),
                deadline);
  }
  SinkPtr<v1::InspectRequest> Inspect(SinkPtr<v1::InspectResponse> responses,
                                      absl::Time deadline) override {
    return Call("Inspect", &WorkerInterface::Inspect, std::move(responses),
                deadline);
  }
  SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                absl::Time deadline) override {
    return Call("Read", &WorkerInterface::Read, std::move(responses), deadline);
  }

  void Disconnect() override {
    std::shared_ptr<WorkerInterface> dropped;
    MutexLock lock(mu_);
    dropped.swap(worker_);
  }

 private:
  static absl::Status Disconnected() {
    return absl::CancelledError("shutting down");
  }

  // Null after Disconnect().
  std::shared_ptr<WorkerInterface> Target() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    return worker_;
  }

  template <typename Request, typename Response>
  SinkPtr<Request> Call(std::string_view name,
                        SinkPtr<Request> (WorkerInterface::*method)(
                            SinkPtr<Response>, absl::Time),
                        SinkPtr<Response> responses, absl::Time deadline) {
    using State = LocalCall<Request, Response>;
    const auto call = std::make_shared<State>(
        State{std::make_shared<Strand>(callbacks_),
              absl::StrCat(name, " to ", label_), std::move(responses)});
    const auto to_worker =
        std::make_shared<LocalSink<State, Request>>(call, &State::requests);
    const std::shared_ptr<WorkerInterface> worker = Target();
    if (worker == nullptr) {
      to_worker->Close(Disconnected());
      return to_worker;
    }
    call->strand->Dispatch(
        [&] {  // The strand is new, so this runs here and now.
          call->requests =
              ((*worker).*method)(std::make_shared<LocalSink<State, Response>>(
                                      call, &State::responses),
                                  deadline);
          if (deadline == absl::InfiniteFuture()) return;
          call->cancel_deadline =
              queue_->RunAt(deadline, [to_worker](bool fired) {
                if (fired)
                  to_worker->Close(
                      absl::DeadlineExceededError("deadline exceeded"));
              });
        });
    return to_worker;
  }

  const std::string label_;
  const std::shared_ptr<PolledQueue> queue_;
  const std::shared_ptr<ThreadPool> callbacks_;

  Mutex mu_;
  std::shared_ptr<WorkerInterface> worker_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

std::shared_ptr<WorkerInterface> NewLocalWorker(
    std::string label, std::shared_ptr<WorkerInterface> worker,
    std::shared_ptr<PolledQueue> queue, std::shared_ptr<ThreadPool> callbacks) {
  return std::make_shared<LocalWorker>(std::move(label), std::move(worker),
                                       std::move(queue), std::move(callbacks));
}

}  // namespace farhand::internal
