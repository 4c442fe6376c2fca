// The CUDA calls for streams and events.

#include <cuda_runtime_api.h>

#include <optional>

#include "tests/support/cuda/runtime.h"

// What a cudaEvent_t points to.
struct CUevent_st {  // NOLINT(readability-identifier-naming)
  int gpu;
  std::optional<farhand::internal::stand_in::Moment> recorded;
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

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return CallInContext(__func__, [&](Runtime&) {
    *event = new CUevent_st{ThisThread().gpu};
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
  return CallOnStream(__func__, handle, [&](Runtime&, Stream& stream) {
    if (event->gpu != stream.gpu) return cudaErrorInvalidResourceHandle;
    event->recorded = stream.tail;
    return cudaSuccess;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    return event->recorded ? runtime.Query(*event->recorded) : cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    return event->recorded ? runtime.Await(*event->recorded) : cudaSuccess;
  });
}

}  // extern "C"

}  // namespace farhand::internal::stand_in
