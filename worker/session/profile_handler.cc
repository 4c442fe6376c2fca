#include "worker/session/profile_handler.h"

#include <string>
#include <utility>

#include "base/errors.h"

namespace farhand::internal {
namespace {

class ProfileEndTask final : public Task {
 public:
  ProfileEndTask(SessionContext& session, uint64_t token)
      : Task(Credit(), {.be_oldest = true}), session_(session), token_(token) {}

 private:
  std::string Name() const override { return "the end of a profile"; }

  void Start() override {
    session_.replier.Answer(token_, v1::Trace());
    Finish();
  }

  SessionContext& session_;
  const uint64_t token_;
};

}  // namespace

ProfileHandler::ProfileHandler(SessionContext& session, TorchHandler& torch)
    : session_(session), torch_(torch) {
  if (session.hello.profile()) Begin();
}

absl::Status ProfileHandler::Apply(uint64_t token, uint64_t step) {
  if (step < v1::PROFILE_BEGIN || step > v1::PROFILE_DISCARD)
    return Invalid("unknown profile step ", step);
  if (step == v1::PROFILE_BEGIN) {
    Discard();
    Begin();
  } else if (step == v1::PROFILE_DISCARD) {
    Discard();
  } else if (recording_ == nullptr) {
    session_.replier.Answer(
        token, absl::StatusOr<std::string>(
                   absl::FailedPreconditionError("it was not recording")));
  } else if (step == v1::PROFILE_CLOCK) {
    session_.replier.Answer(token, recording_->Now());
  } else if (step == v1::PROFILE_END) {
    Detach();
    session_.executor.Submit(std::make_unique<ProfileEndTask>(session_, token));
  } else {
    session_.replier.Answer(token, recording_->Take());
  }
  return absl::OkStatus();
}

void ProfileHandler::Begin() {
  session_.recording = recording_ = std::make_shared<Recording>();
}

void ProfileHandler::Discard() {
  Detach();
  if (recording_ != nullptr) std::exchange(recording_, nullptr)->Discard();
}

void ProfileHandler::Detach() {
  if (std::exchange(session_.recording, nullptr) != nullptr)
    torch_.CollectSpans();
}

}  // namespace farhand::internal
