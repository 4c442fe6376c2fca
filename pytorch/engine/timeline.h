#ifndef FARHAND_PYTORCH_ENGINE_TIMELINE_H_
#define FARHAND_PYTORCH_ENGINE_TIMELINE_H_

#include <ATen/core/ivalue.h>
#include <c10/core/Event.h>
#include <c10/core/Stream.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "pytorch/engine/channel.h"
#include "pytorch/engine/devices.h"

namespace farhand::pytorch {

// Times the engine's work while its session is profiled, and sends the spans to
// the worker. Work on a GPU is timed by a pair of events, so its span is known
// only later. No method throws: if an event fails, the host's clock is used.
class Timeline {
 public:
  // Times its own life, if the timeline is on. Scopes do not nest. The work has
  // failed if an exception ends the scope.
  class Scope {
   public:
    // `arguments` are those of an op, if the work is one.
    Scope(Timeline& timeline, std::string_view name, uint64_t device,
          c10::ArrayRef<c10::IValue> arguments = {})
        : timeline_(timeline) {
      if (timeline_.on_) timeline_.Begin(name, device, arguments);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (timeline_.on_) timeline_.End();
    }

   private:
    Timeline& timeline_;
  };

  Timeline(Channel& channel, Devices& devices)
      : channel_(channel), devices_(devices), last_ends_(devices.size()) {}

  // See Request::Kind::kStartTiming.
  void Start(int64_t engine_started);
  // Waits for the GPUs, and sends every span.
  void Stop();
  // Sends the spans of the work that has finished.
  void SendFinished() {
    if (!pending_.empty()) Send(/*wait=*/false);
  }

 private:
  struct GpuEvents {
    c10::Stream stream;
    c10::Event start;
    c10::Event end;
  };

  struct Pending {
    Span span;
    std::optional<GpuEvents> events;
    bool reads_another_gpu = false;
  };

  void Begin(std::string_view name, uint64_t device,
             c10::ArrayRef<c10::IValue> arguments);
  void End();
  void Send(bool wait);
  // Moves the span to when the GPU ran the work. Returns false if that has yet
  // to finish.
  bool Settle(Pending& work, bool wait);
  bool SettleByEvents(Pending& work, bool wait);

  Channel& channel_;
  Devices& devices_;
  bool on_ = false;
  std::deque<Pending> pending_;
  std::vector<int64_t> last_ends_;  // Of the work on each GPU, by device.
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_TIMELINE_H_
