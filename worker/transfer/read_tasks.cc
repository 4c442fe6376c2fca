#include "worker/transfer/read_tasks.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "base/errors.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {
namespace {

// The base of these tasks. Calls Answer() once the tensor is filled or has
// failed.
class ReadingTask : public Task {
 protected:
  ReadingTask(SessionContext& session, HandlePtr tensor)
      : Task(Credit(), {.inputs = {std::move(tensor)},
                        .only_observes = true,
                        .demand = Demand::kCaller}),
        session_(session) {}

  SessionContext& session() const { return session_; }
  const TensorHandle& tensor() const { return *inputs()[0]; }

  // Must lead to Finish().
  virtual void Answer(const absl::Status& filled) = 0;

 private:
  std::string Name() const final {
    return absl::StrCat("the client's read of ", tensor().id());
  }

  void Start() final {
    WhenFilled(session_, inputs(),
               [this](const absl::Status& filled) { Answer(filled); });
  }

  SessionContext& session_;
};

class WatchTask final : public ReadingTask {
 public:
  WatchTask(SessionContext& session, HandlePtr tensor)
      : ReadingTask(session, std::move(tensor)) {}

 private:
  void Answer(const absl::Status& filled) override {
    session().replier.Outcome(tensor().id(), filled);
    Finish();
  }
};

class FetchTask final : public ReadingTask {
 public:
  FetchTask(SessionContext& session, HandlePtr tensor, uint64_t token)
      : ReadingTask(session, std::move(tensor)), token_(token) {}

 private:
  void Answer(const absl::Status& filled) override {
    if (!filled.ok()) return Reply(filled);
    CopyPayload(session(), tensor(), [this](absl::StatusOr<std::string> data) {
      Reply(std::move(data));
    });
  }

  void Reply(absl::StatusOr<std::string> data) {
    if (data.ok())
      session().worker.counters->bytes_to_clients += std::ssize(*data);
    session().replier.Answer(token_, std::move(data));
    Finish();
  }

  const uint64_t token_;
};

class ReadTask final : public ReadingTask {
 public:
  ReadTask(SessionContext& session, HandlePtr tensor, ByteRange range,
           SinkPtr<v1::ReadResponse> responses,
           std::shared_ptr<Completion> stop)
      : ReadingTask(session, std::move(tensor)),
        range_(range),
        responses_(std::move(responses)),
        stop_(std::move(stop)) {}

 private:
  void Cancel() override { stop_->Finish(); }

  void Answer(const absl::Status& filled) override {
    absl::StatusOr<ChunkSource> chunks =
        filled.ok() ? PayloadChunks(session(), tensor()) : filled;
    if (!chunks.ok()) return End(chunks.status());
    ChunkTarget target = TargetFor(responses_);
    target.done = [this, enter = session().enter](absl::Status status) {
      enter([this, status = std::move(status)] { End(status); });
    };
    stop_->OnResolved((*chunks)(range_, std::move(target)));
  }

  // Finishes the task before it closes the call, so that the task no longer
  // holds the tensor when the client sees the end.
  void End(const absl::Status& status) {
    if (status.ok()) {
      session().worker.counters->bytes_to_clients += static_cast<int64_t>(
          std::min<uint64_t>(range_.end, tensor().spec().bytes()) -
          range_.begin);
    }
    const SinkPtr<v1::ReadResponse> responses = responses_;
    Finish();
    responses->Close(status);
  }

  const ByteRange range_;
  const SinkPtr<v1::ReadResponse> responses_;
  const std::shared_ptr<Completion> stop_;
};

absl::Status CheckReadable(const TensorHandle& tensor, ByteRange range) {
  FARHAND_RETURN_IF_ERROR(tensor.status());
  if (tensor.value() == nullptr)
    return absl::FailedPreconditionError(
        absl::StrCat("handle ", tensor.id(), " is not ready on this worker"));
  if (std::cmp_greater(range.begin, tensor.spec().bytes())) {
    return Invalid("offset ", range.begin, " is past the tensor's ",
                   tensor.spec().bytes(), " bytes");
  }
  if (range.begin > range.end)
    return Invalid("offset ", range.begin, " is past the end, ", range.end);
  return absl::OkStatus();
}

}  // namespace

void SubmitWatch(SessionContext& session, HandlePtr tensor) {
  session.executor.Submit(
      std::make_unique<WatchTask>(session, std::move(tensor)));
}

void SubmitFetch(SessionContext& session, HandlePtr tensor, uint64_t token) {
  session.executor.Submit(
      std::make_unique<FetchTask>(session, std::move(tensor), token));
}

void SubmitRead(SessionContext& session, absl::StatusOr<HandlePtr> tensor,
                ByteRange range, SinkPtr<v1::ReadResponse> responses,
                std::shared_ptr<Completion> caller_left) {
  const absl::Status readable =
      tensor.ok() ? CheckReadable(**tensor, range) : tensor.status();
  if (!readable.ok()) return responses->Close(readable);
  session.executor.Submit(
      std::make_unique<ReadTask>(session, *std::move(tensor), range,
                                 std::move(responses), std::move(caller_left)));
}

}  // namespace farhand::internal
