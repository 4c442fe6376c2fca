#include "worker/replier.h"

namespace farhand::internal {

void Replier::Welcome(v1::Welcome welcome) {
  *next_.mutable_welcome() = std::move(welcome);
  Added(0);
}

void Replier::Acknowledge(uint64_t sequence) {
  received_up_to_ = sequence;
  Added(0);
}

void Replier::Outcome(HandleId handle, const absl::Status& status) {
  v1::Outcome& outcome = *next_.add_outcomes();
  outcome.set_handle(handle.word());
  if (!status.ok()) EncodeError(status, outcome.mutable_error());
  Added(status.message().size());
}

void Replier::Answer(uint64_t token, absl::StatusOr<std::string> data) {
  v1::Answer& answer = *next_.add_answers();
  answer.set_token(token);
  if (data.ok()) {
    answer.set_data(*std::move(data));
  } else {
    EncodeError(data.status(), answer.mutable_error());
  }
  Added(answer.ByteSizeLong());
}

void Replier::Answer(uint64_t token, v1::Stats stats) {
  v1::Answer& answer = *next_.add_answers();
  answer.set_token(token);
  *answer.mutable_stats() = std::move(stats);
  Added(answer.ByteSizeLong());
}

void Replier::SendFailure(uint32_t peer, uint64_t receive,
                          const absl::Status& error) {
  v1::SendFailure& failure = *next_.add_send_failures();
  failure.set_peer(peer);
  failure.set_receive(receive);
  EncodeError(error, failure.mutable_error());
  Added(error.message().size());
}

void Replier::GpuFault(const absl::Status& error) {
  EncodeError(error, next_.mutable_gpu_fault());
  Added(0);
}

void Replier::Reject(const absl::Status& error) {
  constexpr int kMostInOneReply = 64;
  if (next_.rejections_size() == kMostInOneReply) return;
  EncodeError(error, next_.add_rejections());
  Added(0);
}

void Replier::Flush(Credit finished) {
  constexpr Credit kWorthAMessage = {kWindow.ops / 8, kWindow.bytes / 8};
  if (next_bytes_ == 0 && (finished - reported_).FitsIn(kWorthAMessage)) return;
  reported_ = finished;
  Send();
}

void Replier::Added(size_t bytes) {
  constexpr size_t kFraming = 32;
  next_bytes_ += bytes + kFraming;
  if (next_bytes_ > kMaxMessageBytes / 16) Send();
}

void Replier::Send() {
  next_.set_received_up_to(received_up_to_);
  next_.set_finished_ops(reported_.ops);
  next_.set_finished_bytes(reported_.bytes);
  next_bytes_ = 0;
  responses_->Send(std::exchange(next_, {}));
}

}  // namespace farhand::internal
