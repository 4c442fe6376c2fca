#include "client/trace/worker_trace.h"

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "proto/protocol.h"

namespace farhand::internal {
namespace {

int64_t AsTime(uint64_t nanoseconds) {
  return static_cast<int64_t>(
      std::min<uint64_t>(nanoseconds, kLatestTraceTime));
}

}  // namespace

bool WorkerTraceReader::Add(const v1::Trace& part) {
  if (names_.empty()) {
    for (const std::string& name : part.names())
      names_.push_back(name.substr(0, kMaxNameBytes));
  }
  for (const v1::Trace::Event& event : part.events()) AddEvent(event);
  process_.dropped = part.dropped();
  events_seen_ += part.events_size();
  // A later release may keep more events than this one, but not without limit.
  return part.more() && part.events_size() > 0 &&
         events_seen_ < 16 * kMaxTraceEvents;
}

void WorkerTraceReader::AddEvent(const v1::Trace::Event& recorded) {
  if (recorded.name() >= names_.size() || recorded.device() >= devices_.size())
    return;
  const std::string& name = names_[recorded.name()];
  const std::string& device = devices_[recorded.device()];
  const std::string& worker = process_.name;
  const auto add = [&](TraceEvent::Kind kind, std::string_view title,
                       std::string_view track, std::string_view detail) {
    const int64_t start = AsTime(recorded.start());
    process_.events.push_back(
        {.kind = kind,
         .failed = recorded.failed(),
         .name = process_.texts.Intern(title),
         .track = process_.texts.Intern(track),
         .detail = process_.texts.Intern(detail),
         .span = {start, start + AsTime(recorded.duration())},
         .id = recorded.id(),
         .bytes = recorded.bytes()});
  };
  const auto add_transfer = [&](TraceEvent::Kind kind, std::string_view title,
                                std::string_view from, std::string_view to) {
    add(kind, title, "transfers", absl::StrCat(from, " -> ", to));
  };

  using enum TraceEvent::Kind;
  switch (recorded.kind()) {
    case v1::Trace::OP:
      if (recorded.view_of() != 0)
        gpu_views_.push_back({process_.events.size(), recorded.view_of()});
      return add(kOp, name, device, device);
    case v1::Trace::TORCH_OP:
      return add(kOp, name, device + " PyTorch", device);
    case v1::Trace::UPLOAD:
      return add_transfer(kTransfer, "upload", "client", worker);
    case v1::Trace::SEND:
      return add_transfer(kSend, "send", worker, name);
    case v1::Trace::RECEIVE:
      return add_transfer(kReceive, "receive", name, worker);
    case v1::Trace::RELAYED_RECEIVE:
      return add_transfer(kReceive, "receive", name + " -> client", worker);
    case v1::Trace::COPY:
      return add_transfer(kTransfer, "copy to device",
                          absl::StrCat(worker, " ", name), device);
    case v1::Trace::LOAD:
      return add_transfer(kTransfer, "load", name, worker);
    case v1::Trace::SAVE:
      return add_transfer(kTransfer, "save", worker, name);
    default:
      return;
  }
}

// A view costs a GPU nothing, and exists as soon as its input does.
void WorkerTraceReader::Finish() {
  if (gpu_views_.empty()) return;
  absl::flat_hash_map<uint64_t, const TraceEvent*> producers;
  for (const TraceEvent& event : process_.events) {
    if (event.kind == TraceEvent::Kind::kOp) producers[event.id] = &event;
  }
  // A view of a view comes after that one in the list.
  for (const GpuView& view : gpu_views_) {
    TimeSpan& span = process_.events[view.event].span;
    if (const auto input = producers.find(view.input); input != producers.end())
      span.start = std::max(span.start, input->second->span.end);
    span.end = span.start;
  }
}

}  // namespace farhand::internal
