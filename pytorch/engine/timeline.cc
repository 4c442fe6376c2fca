#include "pytorch/engine/timeline.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <chrono>
#include <exception>

namespace farhand::pytorch {
namespace {

int64_t SteadyNanos() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace

void Timeline::Start(int64_t engine_started) {
  on_ = true;
  if (engine_started == 0) return;
  const Scope starting(*this, "(starting PyTorch)", /*device=*/0);
  pending_.back().span.start = engine_started;
}

void Timeline::Stop() {
  on_ = false;
  Send(/*wait=*/true);
}

void Timeline::Begin(std::string_view name, uint64_t device,
                     c10::ArrayRef<c10::IValue> arguments) {
  Pending& work = pending_.emplace_back();
  name.copy(work.span.name.data(), work.span.name.size());
  work.span.start = SteadyNanos();
  try {
    const c10::Device place = devices_.Use(device);
    work.span.device = static_cast<uint32_t>(device);
    work.reads_another_gpu =
        std::ranges::any_of(arguments, [&](const c10::IValue& value) {
          return value.isTensor() && value.toTensor().defined() &&
                 value.toTensor().is_cuda() &&
                 value.toTensor().device() != place;
        });
    if (place.is_cpu()) return;
    const c10::DeviceGuard on_gpu(place);
    const auto timed_event = [&] {
      return c10::Event(place.type(), c10::EventFlag::BACKEND_DEFAULT);
    };
    work.events.emplace(
        GpuEvents{c10::impl::VirtualGuardImpl(place.type()).getStream(place),
                  timed_event(), timed_event()});
    work.events->start.record(work.events->stream);
  } catch (const std::exception&) {
    work.events.reset();
  }
}

void Timeline::End() {
  Pending& work = pending_.back();
  work.span.end = SteadyNanos();
  work.span.failed = std::uncaught_exceptions() > 0 ? 1 : 0;
  try {
    if (work.events.has_value()) {
      const c10::DeviceGuard on_gpu(work.events->stream.device());
      work.events->end.record(work.events->stream);
    }
  } catch (const std::exception&) {
    work.events.reset();
  }
  // A GPU's own queue is far shorter, so the wait is rare.
  constexpr size_t kMostPending = 32 * kMostSpansInAReply;
  if (pending_.size() % kMostSpansInAReply == 0)
    Send(/*wait=*/pending_.size() >= kMostPending);
}

void Timeline::Send(bool wait) {
  std::vector<Span> spans;
  do {
    spans.clear();
    for (; spans.size() < kMostSpansInAReply && !pending_.empty() &&
           Settle(pending_.front(), wait);
         pending_.pop_front())
      spans.push_back(pending_.front().span);
    if (spans.empty()) return;
    channel_.Write({.kind = Reply::Kind::kSpans, .size = spans.size()},
                   {reinterpret_cast<const char*>(spans.data()),
                    spans.size() * sizeof(Span)});
  } while (spans.size() == kMostSpansInAReply);
}

bool Timeline::Settle(Pending& work, bool wait) {
  const int64_t earlier_work_ends = std::ranges::max(last_ends_);
  if (work.events.has_value() && !SettleByEvents(work, wait)) return false;
  // A copy from another GPU has first waited for the work there.
  if (work.reads_another_gpu) {
    work.span.start =
        std::max(work.span.start, std::min(earlier_work_ends, work.span.end));
  }
  return true;
}

// The events say how long the work took, but not when. It began once it was
// queued and the work before it had ended.
bool Timeline::SettleByEvents(Pending& work, bool wait) {
  Span& span = work.span;
  int64_t elapsed = span.end - span.start;
  try {
    const c10::DeviceGuard on_gpu(work.events->stream.device());
    if (wait) work.events->end.synchronize();
    if (!work.events->end.query()) return false;
    elapsed = static_cast<int64_t>(
        work.events->start.elapsedTime(work.events->end) * 1e6);
    work.events.reset();
  } catch (const std::exception&) {
    span.failed = 1;
  }
  span.start = std::max(span.start, last_ends_[span.device]);
  last_ends_[span.device] = span.end =
      std::min(span.start + elapsed, SteadyNanos());
  return true;
}

}  // namespace farhand::pytorch
