// The state behind the stand-in's CUDA calls.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_RUNTIME_H_
#define FARHAND_TESTS_SUPPORT_CUDA_RUNTIME_H_

#include <cuda_runtime_api.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/cuda/device_memory.h"
#include "tests/support/cuda/kernel_registry.h"
#include "tests/support/cuda/stand_in.h"
#include "tests/support/cuda/streams.h"

namespace farhand::internal::stand_in {

struct InjectedFailure {
  int count = 0;
  int error = 0;
};

// What CUDA keeps for each host thread.
struct ThreadState {
  int gpu = 0;
  bool has_context = false;
  cudaError_t last_error = cudaSuccess;
};
ThreadState& ThisThread();

// There is one, reached through LockedRuntime. Its lock guards every member.
class Runtime {
 public:
  // Counts a call of `function`, and returns the error that a test has asked it
  // to give, or 0.
  int BeginCall(std::string_view function);

  bool HasGpu(int gpu) const { return gpu >= 0 && gpu < settings.gpus; }
  cudaError_t MakeContext(int gpu);
  bool HasContext(int gpu) const { return contexts_.contains(gpu); }
  int64_t FreeBytes(int gpu) const;

  // Prints `message`, and makes `error` the result of all later calls.
  cudaError_t Fault(cudaError_t error, std::string_view message);
  cudaError_t fault() const { return fault_; }

  cudaStream_t NewStream(int gpu);
  // Null if it is not a live stream. Farhand never uses the default stream,
  // which would serialize its sessions, so that is refused too.
  Stream* FindStream(cudaStream_t handle);
  // Returns the moment at which the work ends.
  const Moment& Enqueue(Stream& stream, Work work);

  // Each runs the work that `moment` depends on, and no other, releasing the
  // lock meanwhile. Where it cannot go on, Query() returns cudaErrorNotReady,
  // and Await() blocks.
  cudaError_t Query(const Moment& moment) { return Reach(moment, false); }
  cudaError_t Await(const Moment& moment);

  // Releases the lock until the settings change or some work ends.
  void WaitForChange() { changed_.wait(mu_); }
  void NotifyChange() { changed_.notify_all(); }

  Settings settings;
  std::map<std::string, InjectedFailure, std::less<>> failures;
  std::map<std::string, int64_t, std::less<>> calls;
  std::vector<int64_t> gemm_batches;
  KernelRegistry kernels;
  std::deque<Fatbin> fatbins;
  std::deque<Pool> pools;
  AddressSpace addresses;

 private:
  friend class LockedRuntime;

  Runtime();

  // Takes a copy, as other threads may change the original while it runs.
  cudaError_t Reach(Moment moment, bool blocks);
  bool Advance(Position target, bool blocks);
  void RunNext(Stream& stream);

  std::mutex mu_;
  std::condition_variable_any changed_;
  std::set<int> contexts_;
  cudaError_t fault_ = cudaSuccess;
  std::deque<Stream> streams_;
  // The work that the host has seen end, which all later work comes after.
  Clock seen_by_host_;
};

class LockedRuntime {
 public:
  LockedRuntime();

  Runtime& operator*() const { return runtime_; }
  Runtime* operator->() const { return &runtime_; }

 private:
  Runtime& runtime_;
  const std::lock_guard<std::mutex> lock_;
};

// The frame of a CUDA call: runs `body` with the lock, unless a test has asked
// `function` to fail, and keeps any error for cudaGetLastError().
cudaError_t Call(std::string_view function,
                 const std::function<cudaError_t(Runtime&)>& body);

// The same, for a call that makes a context on the thread's GPU if there is
// none, and fails after a fault.
cudaError_t CallInContext(std::string_view function,
                          const std::function<cudaError_t(Runtime&)>& body);

// The same again, for a call that takes a stream.
cudaError_t CallOnStream(
    std::string_view function, cudaStream_t stream,
    const std::function<cudaError_t(Runtime&, Stream&)>& body);

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_RUNTIME_H_
