#ifndef FARHAND_DEVICE_TIMED_LAUNCH_H_
#define FARHAND_DEVICE_TIMED_LAUNCH_H_

#include "base/time_span.h"
#include "device/launch.h"

namespace farhand::internal {

// The Launch that a GPU's stream gives its work. Kernels see only the base.
class TimedLaunch : public Launch {
 public:
  static TimedLaunch& Of(Launch& launch) {
    return static_cast<TimedLaunch&>(launch);
  }

  // Has the GPU time all that the work queues from now on. `span` is filled in,
  // by SteadyNanos(), before the work's result resolves.
  virtual void Time(TimeSpan& span) = 0;

 protected:
  ~TimedLaunch() = default;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_TIMED_LAUNCH_H_
