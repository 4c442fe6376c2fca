#include "client/stream/op_stream.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "proto/protocol.h"
#include "worker_cache/grpc/grpc_settings.h"

namespace farhand::internal {
namespace {

// How long to keep dialling a worker that refuses connections. It is enough for
// a tunnel or a proxy to come back.
constexpr absl::Duration kRefusalGrace = absl::Seconds(2);
// A little less than the lease, so that a caller who waits for a silent worker
// gets its error within one lease.
constexpr int kMostSilentTicks = kTicksInLease - 2;

}  // namespace

OpStream::OpStream(Options options, SinkPtr<v1::RunResponse> responses)
    : options_(std::move(options)),
      responses_(std::move(responses)),
      lease_(options_.lease) {}

void OpStream::Start() {
  options_.worker->SetLease(options_.lease);
  ScheduleTick(options_.lease);
  Dial();
}

void OpStream::Send(v1::RunRequest batch) {
  {
    MutexLock lock(mu_);
    if (!closed_.ok()) return;
    leaving_ |= batch.goodbye();
    unacknowledged_.push_back(std::move(batch));
  }
  Transmit();
}

void OpStream::Close(const absl::Status& reason) {
  SinkPtr<v1::RunRequest> call;
  Canceller stop_backing_off;
  {
    MutexLock lock(mu_);
    closed_.Update(reason);
    call = call_;
    stop_backing_off = stop_backing_off_;
  }
  if (call != nullptr) call->Close(reason);
  if (stop_backing_off) stop_backing_off();
}

// ---- Calls ----

void OpStream::Dial() {
  v1::RunRequest first;
  v1::Hello& hello = *first.mutable_hello() = options_.hello;
  {
    MutexLock lock(mu_);
    hello.set_epoch(++epoch_);
    hello.set_replies_received(replies_received_);
    if (session_.has_value()) *hello.mutable_resume() = *session_;
  }
  const SinkPtr<v1::RunRequest> call = options_.worker->Run(
      MakeSink<v1::RunResponse>(
          [self = shared_from_this()](v1::RunResponse response) {
            self->OnResponse(std::move(response));
          },
          [self = shared_from_this()](const absl::Status& status) {
            self->OnCallEnd(status);
          }),
      absl::InfiniteFuture());
  absl::Status closed;
  {
    MutexLock lock(mu_);
    // The call may have ended already, and a later one may have been dialled.
    if (epoch_ == hello.epoch() && closed_.ok()) call_ = call;
    closed = closed_;
  }
  closed.ok() ? call->Send(std::move(first)) : call->Close(closed);
}

void OpStream::OnResponse(v1::RunResponse response) {
  const bool welcomed = response.has_welcome();
  const absl::Duration lease =
      absl::Milliseconds(response.welcome().worker().lease_ms());
  bool lease_changed = false;
  {
    MutexLock lock(mu_);
    for (; !unacknowledged_.empty() &&
           unacknowledged_.front().sequence() <= response.received_up_to();
         unacknowledged_.pop_front())
      sent_on_this_call_ -= std::min<size_t>(sent_on_this_call_, 1);
    replies_received_ = std::max(replies_received_, response.sequence());
    // A connection that breaks each time right after the Welcome is as good as
    // silent. So the Welcome of a resumed session does not reset the count of
    // silent ticks. Only a later reply does, such as the answer to the
    // heartbeat that follows the repeated batches.
    if (welcomed && session_.has_value()) {
      heartbeat_due_ = true;
    } else {
      silent_ticks_ = 0;
      backoff_ = {};
      last_break_ = absl::OkStatus();
    }
    if (welcomed) {
      session_ = response.welcome().session();
      lease_changed = std::exchange(lease_, lease) != lease;
      call_is_welcomed_ = true;
      sent_on_this_call_ = 0;
      give_up_refusals_at_ = absl::InfiniteFuture();
    }
  }
  if (lease_changed) {
    options_.worker->SetLease(lease);
    ScheduleTick(lease);
  }
  responses_->Send(std::move(response));
  if (welcomed) Transmit();
}

void OpStream::OnCallEnd(const absl::Status& status) {
  absl::StatusOr<absl::Time> redial;
  {
    MutexLock lock(mu_);
    call_is_welcomed_ = false;
    redial = Judge(status);
  }
  if (!redial.ok()) return Finish(redial.status());
  Canceller stop =
      options_.queue->RunAt(*redial, [self = shared_from_this()](bool fired) {
        fired ? self->Dial()
              : self->Finish(absl::CancelledError("shutting down"));
      });
  MutexLock lock(mu_);
  stop_backing_off_ = std::move(stop);
}

absl::StatusOr<absl::Time> OpStream::Judge(const absl::Status& status) {
  FARHAND_RETURN_IF_ERROR(closed_);
  if (status.ok())
    return absl::UnavailableError(options_.label + " ended the session");
  const std::string_view cause = absl::StripPrefix(status.message(), "Run to ");
  if (absl::IsAborted(status)) return absl::UnavailableError(cause);
  if (lease_ == absl::ZeroDuration() ||
      !(absl::IsUnavailable(status) || absl::IsInternal(status)))
    return absl::Status(status.code(), cause);

  last_break_ = status;
  const absl::Time now = absl::Now();
  give_up_refusals_at_ =
      IsRefusedConnection(status)
          ? std::min(give_up_refusals_at_, now + kRefusalGrace)
          : absl::InfiniteFuture();
  const bool has_tensors_to_save = session_.has_value() && !leaving_;
  if (IsRefusedConnection(status) &&
      (now >= give_up_refusals_at_ || !has_tensors_to_save)) {
    return absl::UnavailableError(
        options_.label +
        ": connection refused: the worker has stopped, or is being restarted");
  }
  return std::min(now + backoff_.Next(), give_up_refusals_at_);
}

void OpStream::Finish(const absl::Status& status) {
  absl::Status closed;
  // Dropped here, or it would keep its connection open.
  SinkPtr<v1::RunRequest> last_call;
  {
    MutexLock lock(mu_);
    closed_.Update(status);
    closed = closed_;
    last_call.swap(call_);
    unacknowledged_.clear();
  }
  std::exchange(responses_, nullptr)->Close(std::move(closed));
}

// ---- Sending ----

void OpStream::Transmit() {
  for (bool first = true;; first = false) {
    std::optional<v1::RunRequest> request;
    SinkPtr<v1::RunRequest> call;
    {
      MutexLock lock(mu_);
      if (first && transmitting_) return;
      request = TakeNext();
      transmitting_ = request.has_value();
      if (!transmitting_) return;
      request->set_replies_received(replies_received_);
      call = call_;
    }
    call->Send(*std::move(request));
  }
}

std::optional<v1::RunRequest> OpStream::TakeNext() {
  if (!call_is_welcomed_) return std::nullopt;
  if (sent_on_this_call_ < unacknowledged_.size())
    return unacknowledged_[sent_on_this_call_++];
  if (std::exchange(heartbeat_due_, false)) return v1::RunRequest();
  return std::nullopt;
}

// ---- The lease ----

void OpStream::ScheduleTick(absl::Duration lease) {
  if (lease == absl::ZeroDuration()) return;
  options_.queue->RunAt(absl::Now() + lease / kTicksInLease,
                        [weak = weak_from_this(), lease](bool fired) {
                          if (const auto self = weak.lock(); fired && self)
                            self->Tick(lease);
                        });
}

void OpStream::Tick(absl::Duration lease) {
  absl::Status expired;
  {
    MutexLock lock(mu_);
    if (!closed_.ok() || lease != lease_) return;
    // Every other tick is enough while the worker answers.
    odd_tick_ = !odd_tick_;
    heartbeat_due_ |= odd_tick_ || silent_ticks_ > 0;
    if (++silent_ticks_ >= kMostSilentTicks) {
      expired = absl::UnavailableError(absl::StrCat(
          options_.label, ": the lease expired: no answer for about ",
          absl::FormatDuration(lease_), ", so the worker is frozen or cut off",
          last_break_.ok() ? "" : "; last, ", last_break_.message()));
    }
  }
  if (!expired.ok()) return Close(expired);
  ScheduleTick(lease);
  Transmit();
}

}  // namespace farhand::internal
