#include "worker/session/call_handlers.h"

#include <utility>

#include "base/errors.h"
#include "worker_cache/bulk/chunks.h"
#include "worker_cache/bulk/pacer.h"

namespace farhand::internal {
namespace {

using SessionPtr = std::shared_ptr<WorkerSession>;

// The base of the handlers: a call whose first request says which session the
// call is for.
template <typename Request, typename Response>
class SessionCall : public Sink<Request> {
 public:
  SessionCall(std::shared_ptr<SessionRegistry> sessions,
              SinkPtr<Response> responses)
      : sessions_(std::move(sessions)), responses_(std::move(responses)) {}

  void Send(Request request) final {
    if (std::exchange(begun_, true)) {
      if (session_ != nullptr) OnRequest(*session_, std::move(request));
      return;
    }
    absl::StatusOr<SessionPtr> session = Locate(*sessions_, request);
    if (!session.ok()) return responses_->Close(session.status());
    session_ = *std::move(session);
    OnFirstRequest(*session_, std::move(request));
  }

  void Close(absl::Status status) final {
    if (session_ != nullptr) OnEnd(*session_, status);
  }

 protected:
  const SinkPtr<Response>& responses() const { return responses_; }

  virtual absl::StatusOr<SessionPtr> Locate(SessionRegistry& sessions,
                                            const Request& first) = 0;
  virtual void OnFirstRequest(WorkerSession& session, Request request) = 0;
  virtual void OnRequest(WorkerSession& /*session*/, Request&& /*request*/) {}
  virtual void OnEnd(WorkerSession& /*session*/,
                     const absl::Status& /*status*/) {}

 private:
  const std::shared_ptr<SessionRegistry> sessions_;
  const SinkPtr<Response> responses_;
  SessionPtr session_;
  bool begun_ = false;
};

class RunCall final : public SessionCall<v1::RunRequest, v1::RunResponse> {
  using SessionCall::SessionCall;

  absl::StatusOr<SessionPtr> Locate(SessionRegistry& sessions,
                                    const v1::RunRequest& first) override {
    if (!first.has_hello())
      return Invalid("the op stream must begin with a hello");
    return sessions.Open(first.hello(), responses());
  }
  void OnFirstRequest(WorkerSession& /*session*/,
                      v1::RunRequest /*hello*/) override {}
  void OnRequest(WorkerSession& session, v1::RunRequest&& batch) override {
    session.Apply(responses(), std::move(batch));
  }
  void OnEnd(WorkerSession& session, const absl::Status& /*status*/) override {
    session.Disconnect(responses());
  }
};

class PushCall final : public SessionCall<v1::PushRequest, v1::PushResponse> {
  using SessionCall::SessionCall;

  absl::StatusOr<SessionPtr> Locate(SessionRegistry& sessions,
                                    const v1::PushRequest& first) override {
    return sessions.Find(first.destination());
  }
  void OnFirstRequest(WorkerSession& session, v1::PushRequest push) override {
    OnRequest(session, std::move(push));
  }

  void OnRequest(WorkerSession& session, v1::PushRequest&& push) override {
    accepted_ += push.deliveries_size();
    session.WithInbox([push = std::move(push), responses = responses(),
                       accepted = accepted_, hold = responses()->HoldReads()](
                          const absl::StatusOr<Inbox*>& inbox) mutable {
      if (!inbox.ok()) return responses->Close(inbox.status());
      for (v1::Delivery& delivery : *push.mutable_deliveries()) {
        if (absl::Status taken =
                (*inbox)->Deliver(std::move(delivery), Inbox::Origin::kPeer);
            !taken.ok())
          return responses->Close(std::move(taken));
      }
      v1::PushResponse response;
      response.set_accepted(accepted);
      responses->Send(std::move(response));
    });
  }

  uint64_t accepted_ = 0;
};

class WriteCall final
    : public SessionCall<v1::WriteRequest, v1::WriteResponse> {
  using SessionCall::SessionCall;

  absl::StatusOr<SessionPtr> Locate(SessionRegistry& sessions,
                                    const v1::WriteRequest& first) override {
    receive_ = first.receive();
    return sessions.Find(first.destination());
  }
  void OnFirstRequest(WorkerSession& session, v1::WriteRequest offer) override {
    std::shared_ptr<void> pause =
        offer.eager() ? responses()->PauseReads() : nullptr;
    Step(session, &Inbox::Offer, std::move(offer), std::move(pause));
  }
  void OnRequest(WorkerSession& session, v1::WriteRequest&& request) override {
    Step(session, &Inbox::AddChunk, std::move(*request.mutable_chunk()));
  }
  void OnEnd(WorkerSession& session, const absl::Status& /*status*/) override {
    Step(session, &Inbox::Withdraw);
  }

  // Calls `method` of the session's Inbox for this Write, on the session's
  // strand. The hold keeps the transport from reading far ahead meanwhile.
  template <typename Method, typename... Arguments>
  void Step(WorkerSession& session, Method method, Arguments... arguments) {
    session.WithInbox([method, receive = receive_, writer = responses(),
                       hold = responses()->HoldReads(),
                       ... arguments = std::move(arguments)](
                          const absl::StatusOr<Inbox*>& inbox) {
      inbox.ok() ? ((*inbox)->*method)(receive, writer, arguments...)
                 : writer->Close(inbox.status());
    });
  }

  uint64_t receive_ = 0;
};

// Returns a sink that leads through `pacer` to `responses`.
SinkPtr<v1::ReadResponse> Paced(const std::shared_ptr<Pacer>& pacer,
                                SinkPtr<v1::ReadResponse> responses) {
  return MakeSink<v1::ReadResponse>(
      [pacer](v1::ReadResponse response) {
        pacer->Add(std::move(*response.mutable_chunk()));
      },
      [pacer, responses = std::move(responses)](absl::Status status) {
        if (!status.ok()) return responses->Close(std::move(status));
        pacer->WhenAllSent([responses] { responses->Close(absl::OkStatus()); });
      });
}

class ReadCall final : public SessionCall<v1::ReadRequest, v1::ReadResponse> {
  using SessionCall::SessionCall;

  absl::StatusOr<SessionPtr> Locate(SessionRegistry& sessions,
                                    const v1::ReadRequest& first) override {
    return sessions.Find(first.source());
  }
  void OnFirstRequest(WorkerSession& session,
                      v1::ReadRequest request) override {
    if (request.stripes() == 0)
      return session.Read(std::move(request), responses(), ended_);
    pacer_ =
        std::make_shared<Pacer>(TargetFor(responses()).send, request.stripes());
    pacer_->Expect(absl::Microseconds(request.round_trip_us()));
    session.Read(std::move(request), Paced(pacer_, responses()), ended_);
  }
  void OnRequest(WorkerSession& /*session*/,
                 v1::ReadRequest&& /*confirmation*/) override {
    if (pacer_ != nullptr) pacer_->Confirm();
  }
  void OnEnd(WorkerSession& /*session*/,
             const absl::Status& /*status*/) override {
    if (pacer_ != nullptr) pacer_->Stop();
    ended_->Finish();
  }

  const std::shared_ptr<Completion> ended_ = std::make_shared<Completion>();
  std::shared_ptr<Pacer> pacer_;  // Null if the caller confirms no chunks.
};

}  // namespace

SinkPtr<v1::RunRequest> ServeRun(std::shared_ptr<SessionRegistry> sessions,
                                 SinkPtr<v1::RunResponse> responses) {
  return std::make_shared<RunCall>(std::move(sessions), std::move(responses));
}

SinkPtr<v1::PushRequest> ServePush(std::shared_ptr<SessionRegistry> sessions,
                                   SinkPtr<v1::PushResponse> responses) {
  return std::make_shared<PushCall>(std::move(sessions), std::move(responses));
}

SinkPtr<v1::WriteRequest> ServeWrite(std::shared_ptr<SessionRegistry> sessions,
                                     SinkPtr<v1::WriteResponse> responses) {
  return std::make_shared<WriteCall>(std::move(sessions), std::move(responses));
}

SinkPtr<v1::ReadRequest> ServeRead(std::shared_ptr<SessionRegistry> sessions,
                                   SinkPtr<v1::ReadResponse> responses) {
  return std::make_shared<ReadCall>(std::move(sessions), std::move(responses));
}

}  // namespace farhand::internal
