#include "worker/context/replier.h"

#include <utility>

namespace farhand::internal {

void Replier::Connect(ReplyStream stream, v1::Welcome welcome) {
  Close(absl::AbortedError("a later op stream took over"));
  stream_ = std::move(stream);
  v1::RunResponse first;
  *first.mutable_welcome() = std::move(welcome);
  Transmit(std::move(first));
  for (const v1::RunResponse& reply : unconfirmed_) Transmit(reply);
}

void Replier::Confirm(uint64_t sequence) {
  for (; !unconfirmed_.empty() && unconfirmed_.front().sequence() <= sequence;
       unconfirmed_.pop_front())
    unconfirmed_bytes_ -= unconfirmed_.front().GetCachedSize();
}

void Replier::Acknowledge(uint64_t sequence) {
  received_up_to_ = sequence;
  acknowledgement_due_ = true;
}

void Replier::Outcome(HandleId handle, const absl::Status& status,
                      uint64_t source) {
  v1::Outcome& outcome = *next_.add_outcomes();
  outcome.set_handle(handle.word());
  outcome.set_source(static_cast<uint32_t>(source));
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

void Replier::Answer(uint64_t token, v1::Trace trace) {
  v1::Answer& answer = *next_.add_answers();
  answer.set_token(token);
  *answer.mutable_trace() = std::move(trace);
  Added(answer.ByteSizeLong());
}

void Replier::List(uint64_t token,
                   absl::StatusOr<std::vector<v1::Listed>> tensors,
                   uint64_t clock) {
  size_t total = 0;
  for (size_t i = 0; tensors.ok() && i < tensors->size(); ++i)
    total += (*tensors)[i].ByteSizeLong();
  if (total > kMaxQuestionBytes)
    tensors = absl::ResourceExhaustedError("the list of tensors takes over " +
                                           FormatBytes(kMaxQuestionBytes));
  if (!tensors.ok())
    return Answer(token, absl::StatusOr<std::string>(tensors.status()));
  auto next = tensors->begin();
  do {
    v1::Answer& answer = *next_.add_answers();
    answer.set_token(token);
    for (size_t bytes = 0; next != tensors->end() && bytes < kPartBytes; ++next)
      bytes += (*answer.add_listed() = std::move(*next)).ByteSizeLong();
    answer.set_clock(clock);
    answer.set_continued(next != tensors->end());
    Added(answer.ByteSizeLong());
  } while (next != tensors->end());
}

void Replier::SendFailure(v1::SendFailure failure) {
  Added((*next_.add_send_failures() = std::move(failure)).ByteSizeLong());
}

void Replier::GpuFault(const absl::Status& error) {
  EncodeError(error, next_.mutable_gpu_fault());
  Added(0);
}

void Replier::EngineLoss(const absl::Status& error, uint64_t up_to) {
  EncodeError(error, next_.mutable_engine_loss()->mutable_error());
  next_.mutable_engine_loss()->set_up_to(up_to);
  Added(error.message().size());
}

void Replier::Reject(const absl::Status& error) {
  constexpr int kMostInOneReply = 64;
  if (next_.rejections_size() == kMostInOneReply) return;
  EncodeError(error, next_.add_rejections());
  Added(error.message().size());
}

void Replier::Flush(Credit finished) {
  constexpr Credit kWorthAMessage = {kWindow.ops / 8, kWindow.bytes / 8};
  if (next_bytes_ == 0 && !acknowledgement_due_ &&
      (finished - reported_).FitsIn(kWorthAMessage))
    return;
  reported_ = finished;
  Send();
}

void Replier::StopKeeping() {
  keeping_ = false;
  Confirm(last_sequence_);
}

void Replier::Close(absl::Status status) {
  if (stream_ != nullptr)
    std::exchange(stream_, nullptr)->Close(std::move(status));
}

void Replier::Added(size_t bytes) {
  constexpr size_t kFraming = 32;
  next_bytes_ += bytes + kFraming;
  if (next_bytes_ > kMaxMessageBytes / 2) Send();
}

void Replier::Send() {
  acknowledgement_due_ = false;
  if (std::exchange(next_bytes_, 0) > 0) {
    next_.set_sequence(++last_sequence_);
    if (keeping_) {
      unconfirmed_bytes_ +=
          static_cast<int64_t>(unconfirmed_.emplace_back(next_).ByteSizeLong());
    }
  }
  Transmit(std::exchange(next_, {}));
}

void Replier::Transmit(v1::RunResponse response) {
  if (stream_ == nullptr) return;
  response.set_received_up_to(received_up_to_);
  response.set_finished_ops(reported_.ops);
  response.set_finished_bytes(reported_.bytes);
  stream_->Send(std::move(response));
}

}  // namespace farhand::internal
