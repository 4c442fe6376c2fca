#include "tests/support/cuda/stand_in.h"

#include "tests/support/cuda/runtime.h"

namespace farhand::internal::stand_in {

Settings GetSettings() { return LockedRuntime()->settings; }

void SetSettings(const Settings& settings) {
  const LockedRuntime runtime;
  runtime->settings = settings;
  runtime->NotifyChange();
}

void FailNextCalls(std::string_view function, int count, int error) {
  LockedRuntime()->failures[std::string(function)] = {count, error};
}

Counters GetCounters() {
  const LockedRuntime runtime;
  Counters counters = {.calls = runtime->calls,
                       .gemm_batches = runtime->gemm_batches};
  for (auto& [function, kernel] : runtime->kernels)
    counters.kernels.push_back(
        {kernel.name(), kernel.launches, kernel.instructions});
  return counters;
}

void ResetCounters() {
  const LockedRuntime runtime;
  runtime->calls.clear();
  runtime->gemm_batches.clear();
  for (auto& [function, kernel] : runtime->kernels)
    kernel.launches = kernel.instructions = 0;
}

int64_t Calls(std::string_view function) {
  const LockedRuntime runtime;
  const auto found = runtime->calls.find(function);
  return found == runtime->calls.end() ? 0 : found->second;
}

bool HasContext(int gpu) { return LockedRuntime()->HasContext(gpu); }

}  // namespace farhand::internal::stand_in
