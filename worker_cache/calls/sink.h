#ifndef FARHAND_WORKER_CACHE_CALLS_SINK_H_
#define FARHAND_WORKER_CACHE_CALLS_SINK_H_

#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace farhand::internal {

// One direction of a call. A call is a pair of these, whether it crosses a
// network or not.
//
// A sink that a transport hands out is thread-safe, never blocks, and ignores
// whatever comes after Close(); call it with no lock held. A sink given to a
// transport gets its messages in order and one at a time, then exactly one
// Close(). It runs on the transport's threads, and must not block.
template <typename Message>
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void Send(Message message) = 0;

  // Ends the call in both directions. The worker's Close() follows what it has
  // sent. The caller's is a cancellation, and may overtake it.
  virtual void Close(absl::Status status) = 0;

  // For whoever takes the other direction's messages and finishes with them
  // later. While a few of these tokens live, the transport reads no more.
  virtual std::shared_ptr<void> HoldReads() { return nullptr; }

  // Whether messages arrive as they are, so that the two ends can share memory.
  virtual bool in_process() const { return false; }
};

template <typename Message>
using SinkPtr = std::shared_ptr<Sink<Message>>;

template <typename Message>
SinkPtr<Message> MakeSink(absl::AnyInvocable<void(Message)> on_message,
                          absl::AnyInvocable<void(absl::Status)> on_close) {
  struct Callbacks final : Sink<Message> {
    void Send(Message message) override { on_message(std::move(message)); }
    void Close(absl::Status status) override { on_close(std::move(status)); }

    absl::AnyInvocable<void(Message)> on_message;
    absl::AnyInvocable<void(absl::Status)> on_close;
  };
  auto sink = std::make_shared<Callbacks>();
  sink->on_message = std::move(on_message);
  sink->on_close = std::move(on_close);
  return sink;
}

template <typename Message>
SinkPtr<Message> IgnoringSink() {
  return MakeSink<Message>([](const Message& /*message*/) {},
                           [](const absl::Status& /*status*/) {});
}

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CALLS_SINK_H_
