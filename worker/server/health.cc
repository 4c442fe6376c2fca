#include "worker/server/health.h"

namespace farhand::internal {
namespace {

Health::Response Saying(Health::Response::ServingStatus status) {
  Health::Response response;
  response.set_status(status);
  return response;
}

}  // namespace

SinkPtr<Health::Request> Health::Serve(const SinkPtr<Response>& responses,
                                       bool watch) {
  return MakeSink<Request>(
      [self = shared_from_this(), responses, watch](Request request) {
        self->strand_->Dispatch(
            [self, request = std::move(request), responses, watch] {
              self->Answer(request, responses, watch);
            });
      },
      [self = shared_from_this(), responses](const absl::Status& /*status*/) {
        self->strand_->Dispatch(
            [self, responses] { self->watchers_.erase(responses); });
      });
}

void Health::StopServing() {
  strand_->Dispatch([self = shared_from_this()] {
    self->status_ = Response::NOT_SERVING;
    for (const SinkPtr<Response>& watcher : std::exchange(self->watchers_, {}))
      watcher->Send(Saying(self->status_));
  });
}

void Health::Answer(const Request& request, const SinkPtr<Response>& responses,
                    bool watch) {
  const bool known =
      request.service().empty() || request.service() == "farhand.v1.Worker";
  if (!known && !watch)
    return responses->Close(absl::NotFoundError("unknown service"));
  responses->Send(Saying(known ? status_ : Response::SERVICE_UNKNOWN));
  if (!watch) return responses->Close(absl::OkStatus());
  if (known && status_ == Response::SERVING) watchers_.insert(responses);
}

}  // namespace farhand::internal
