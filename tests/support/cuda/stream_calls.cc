// The CUDA calls for streams and events.

#include <cuda_runtime_api.h>

#include <chrono>
#include <memory>
#include <optional>

#include "tests/support/cuda/runtime.h"

// What a cudaEvent_t points to.
struct CUevent_st {  // NOLINT(readability-identifier-naming)
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  int gpu;
  bool timed;
  std::optional<farhand::internal::stand_in::Moment> recorded;
  // For a timed event that was recorded: when its stream got to it, if it has.
  std::shared_ptr<Time> passed;
};

namespace farhand::internal::stand_in {

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream,
                                      unsigned /*flags*/) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    *stream = runtime.NewStream(ThisThread().gpu);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    stream.destroyed = true;
    // Nothing may ask after its work again, yet that work must run. The host
    // learns nothing by this, so the clock is empty.
    runtime.Query({.position = stream.tail.position});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    return runtime.Await(stream.tail);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event,
                                unsigned /*flags*/) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    if (event->recorded) {
      stream.tail.clock.Join(event->recorded->clock);
      runtime.Enqueue(stream, {.awaits = event->recorded->position});
    }
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return CallInContext(__func__, [&](Runtime&) {
    *event =
        new CUevent_st{ThisThread().gpu, (flags & cudaEventDisableTiming) == 0};
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return CallInContext(__func__, [&](Runtime&) {
    delete event;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    if (event->gpu != stream.gpu) return cudaErrorInvalidResourceHandle;
    if (event->timed) {
      event->passed = std::make_shared<CUevent_st::Time>();
      runtime.Enqueue(stream, {.on_end = [passed = event->passed] {
                        *passed = std::chrono::steady_clock::now();
                      }});
    }
    event->recorded = stream.tail;
    return cudaSuccess;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    return event->recorded ? runtime.Query(*event->recorded) : cudaSuccess;
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start,
                                 cudaEvent_t end) {
  return CallInContext(__func__, [&](Runtime&) {
    if (start->passed == nullptr || end->passed == nullptr)
      return cudaErrorInvalidResourceHandle;
    if (!start->passed->has_value() || !end->passed->has_value())
      return cudaErrorNotReady;
    *ms = std::chrono::duration<float, std::milli>(**end->passed -
                                                   **start->passed)
              .count();
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    return event->recorded ? runtime.Await(*event->recorded) : cudaSuccess;
  });
}

}  // extern "C"

}  // namespace farhand::internal::stand_in
