#ifndef FARHAND_WORKER_CACHE_CALLS_SINK_H_
#define FARHAND_WORKER_CACHE_CALLS_SINK_H_

#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace farhand::internal {

// One direction of a streaming call. A call is a pair of sinks, one for
// requests and one for responses, whether it crosses a network or not.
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

  // Ends the call in both directions. When the worker closes, the messages that
  // it has sent arrive first. When the caller closes, that is a cancellation,
  // and may overtake the caller's messages.
  virtual void Close(absl::Status status) = 0;

  // Flow control for the opposite direction. Code that receives a message and
  // finishes with it later keeps the returned "hold" until then. While a few
  // holds are alive, the transport reads no more messages of this call.
  virtual std::shared_ptr<void> HoldReads() { return nullptr; }
  // A hold that is enough by itself.
  virtual std::shared_ptr<void> PauseReads() { return nullptr; }

  // Whether messages arrive without being serialized, so that the two ends can
  // share memory.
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
