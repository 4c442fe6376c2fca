#include "tests/support/cuda/runtime.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/support/cuda/environment.h"

namespace farhand::internal::stand_in {
namespace {

// The memory that one piece of work sees.
class WorkMemory final : public ptx::GlobalMemory {
 public:
  WorkMemory(const Work& work, int gpu) : work_(work), gpu_(gpu) {}

 private:
  ptx::Region Find(uint64_t address, std::string& problem) override {
    const LockedRuntime runtime;
    const Allocation* const allocation =
        runtime->addresses.Use(address, work_.end, problem);
    if (allocation == nullptr) return {};
    if (const Pool* const pool = allocation->pool;
        pool != nullptr && pool->gpu() != gpu_ && !pool->peers.contains(gpu_) &&
        !work_.is_copy) {
      problem = "the memory is another GPU's";
      return {};
    }
    return {allocation->address, static_cast<uint64_t>(allocation->bytes),
            kept_.emplace_back(allocation->data).get()};
  }

  const Work& work_;
  const int gpu_;
  // So that a wrong release is reported, and does not crash.
  std::vector<std::shared_ptr<std::byte[]>> kept_;
};

// The lock lasts as long as the process, as a context does.
bool LockForThisProcess(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return false;
  if (flock(file, LOCK_EX | LOCK_NB) == 0) return true;
  close(file);
  return false;
}

}  // namespace

ThreadState& ThisThread() {
  thread_local ThreadState state;
  return state;
}

Runtime::Runtime() : settings(SettingsFromEnvironment()) {
  if (const std::optional<NamedFailure> failure = FailureFromEnvironment())
    failures[failure->function] = {failure->count, failure->error};
}

int Runtime::BeginCall(std::string_view function) {
  auto counter = calls.find(function);
  if (counter == calls.end()) counter = calls.emplace(function, 0).first;
  ++counter->second;
  const auto failure = failures.find(function);
  if (failure == failures.end() || failure->second.count == 0) return 0;
  --failure->second.count;
  return failure->second.error;
}

cudaError_t Runtime::MakeContext(int gpu) {
  if (!HasGpu(gpu)) return cudaErrorInvalidDevice;
  if (!HasContext(gpu) && !settings.exclusive_folder.empty() &&
      !LockForThisProcess(absl::StrCat(settings.exclusive_folder, "/gpu", gpu)))
    return cudaErrorDevicesUnavailable;
  contexts_.insert(gpu);
  return cudaSuccess;
}

int64_t Runtime::FreeBytes(int gpu) const {
  int64_t bytes = settings.memory - settings.memory_of_others;
  for (const Pool& pool : pools) {
    if (pool.gpu() == gpu) bytes -= pool.reserved();
  }
  return std::max<int64_t>(bytes, 0);
}

cudaError_t Runtime::Fault(cudaError_t error, std::string_view message) {
  if (fault_ == cudaSuccess) {
    std::fputs(absl::StrCat("CUDA stand-in: ", message, "\n").c_str(), stderr);
    fault_ = error;
    NotifyChange();
  }
  return fault_;
}

cudaStream_t Runtime::NewStream(int gpu) {
  const auto index = static_cast<int>(streams_.size());
  streams_.push_back({.gpu = gpu, .tail = {.position = {index, 0}}});
  return reinterpret_cast<cudaStream_t>(&streams_.back());
}

Stream* Runtime::FindStream(cudaStream_t handle) {
  for (Stream& stream : streams_) {
    if (reinterpret_cast<cudaStream_t>(&stream) == handle && !stream.destroyed)
      return &stream;
  }
  return nullptr;
}

const Moment& Runtime::Enqueue(Stream& stream, Work work) {
  ++stream.tail.position.count;
  stream.tail.clock.Join(stream.tail.position);
  stream.tail.clock.Join(seen_by_host_);
  work.end = stream.tail;
  stream.queue.push_back(std::move(work));
  return stream.tail;
}

cudaError_t Runtime::Await(const Moment& moment) {
  const cudaError_t error = Reach(moment, /*blocks=*/true);
  for (Pool& pool : pools) pool.TrimTo(pool.release_threshold);
  return error;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
cudaError_t Runtime::Reach(Moment moment, bool blocks) {
  const bool reached = Advance(moment.position, blocks);
  if (fault_ != cudaSuccess) return fault_;
  if (!reached) return cudaErrorNotReady;
  seen_by_host_.Join(moment.clock);
  return cudaSuccess;
}

bool Runtime::Advance(Position target, bool blocks) {
  Stream& stream = streams_[target.stream];
  while (stream.ended < target.count) {
    if (fault_ != cudaSuccess) return false;
    if (stream.running || (settings.paused && stream.queue.front().run)) {
      if (!blocks) return false;
      WaitForChange();
    } else if (const std::optional<Position> awaited =
                   stream.queue.front().awaits;
               awaited && streams_[awaited->stream].ended < awaited->count) {
      if (!Advance(*awaited, blocks)) return false;
    } else {
      RunNext(stream);
    }
  }
  return true;
}

void Runtime::RunNext(Stream& stream) {
  const Work work = std::move(stream.queue.front());
  stream.queue.pop_front();
  if (work.run) {
    stream.running = true;
    mu_.unlock();
    WorkMemory memory(work, stream.gpu);
    const absl::Status status = work.run(memory);
    mu_.lock();
    stream.running = false;
    if (!status.ok())
      Fault(cudaErrorIllegalAddress,
            absl::StrCat(work.name, ": ", status.message()));
  }
  if (work.on_end) work.on_end();
  ++stream.ended;
  NotifyChange();
}

LockedRuntime::LockedRuntime()
    : runtime_([]() -> Runtime& {
        // Never destroyed, as calls come during exit.
        static Runtime* const kRuntime = new Runtime;
        return *kRuntime;
      }()),
      lock_(runtime_.mu_) {}

cudaError_t Call(std::string_view function,
                 const std::function<cudaError_t(Runtime&)>& body) {
  const LockedRuntime runtime;
  auto error = static_cast<cudaError_t>(runtime->BeginCall(function));
  if (error == cudaSuccess) error = body(*runtime);
  if (error != cudaSuccess && error != cudaErrorNotReady)
    ThisThread().last_error = error;
  return error;
}

cudaError_t CallInContext(std::string_view function,
                          const std::function<cudaError_t(Runtime&)>& body) {
  return Call(function, [&](Runtime& runtime) {
    if (runtime.fault() != cudaSuccess) return runtime.fault();
    const cudaError_t error = runtime.MakeContext(ThisThread().gpu);
    if (error != cudaSuccess) return error;
    ThisThread().has_context = true;
    return body(runtime);
  });
}

cudaError_t CallOnStream(
    std::string_view function, cudaStream_t stream,
    const std::function<cudaError_t(Runtime&, Stream&)>& body) {
  return CallInContext(function, [&](Runtime& runtime) {
    Stream* const found = runtime.FindStream(stream);
    return found != nullptr ? body(runtime, *found)
                            : cudaErrorInvalidResourceHandle;
  });
}

}  // namespace farhand::internal::stand_in
