#include "worker_cache/grpc/polled_queue.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/linger.h"
#include "base/thread_pool.h"
#include "grpcpp/alarm.h"
#include "grpcpp/completion_queue.h"

namespace farhand::internal {
namespace {

class Timer final : public PolledQueue::Activity {
 public:
  Timer(PolledQueue& queue, absl::AnyInvocable<void(bool)> callback)
      : queue_(queue), callback_(std::move(callback)) {}

  void Start(absl::Time time) {
    MutexLock lock(mu_);
    alarm_.Set(queue_.get(), absl::ToChronoTime(time), tag_.Arm());
    if (cancelled_) alarm_.Cancel();
  }

  void Refuse() { callback_(false); }

  void Cancel() override {
    MutexLock lock(mu_);
    cancelled_ = true;
    alarm_.Cancel();
  }

 private:
  void Fire(bool fired) {
    std::exchange(callback_, nullptr)(fired);
    queue_.Unregister(this);
  }

  PolledQueue& queue_;
  absl::AnyInvocable<void(bool)> callback_;
  QueueTag tag_{[this](bool fired) { Fire(fired); }};

  Mutex mu_;
  grpc::Alarm alarm_ ABSL_GUARDED_BY(mu_);
  bool cancelled_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace

PolledQueue::PolledQueue(std::unique_ptr<grpc::CompletionQueue> queue)
    : queue_(std::move(queue)),
      thread_(StartThread("farhand-queue", [this] { Poll(); })) {}

PolledQueue::~PolledQueue() = default;

bool PolledQueue::Register(const std::shared_ptr<Activity>& activity) {
  MutexLock lock(mu_);
  if (shutting_down_) return false;
  activities_.emplace(activity.get(), activity);
  return true;
}

void PolledQueue::Unregister(Activity* activity) {
  std::shared_ptr<Activity> finished;
  MutexLock lock(mu_);  // Unlocks before `finished` is destroyed.
  finished = std::move(activities_.extract(activity).mapped());
  if (activities_.empty()) idle_.SignalAll();
}

std::function<void()> PolledQueue::RunAt(
    absl::Time time, absl::AnyInvocable<void(bool)> callback) {
  const auto timer = std::make_shared<Timer>(*this, std::move(callback));
  if (Register(timer)) {
    timer->Start(time);
  } else {
    timer->Refuse();
  }
  return [weak = std::weak_ptr(timer)] {
    if (const auto live = weak.lock()) live->Cancel();
  };
}

void PolledQueue::Shutdown() {
  std::vector<std::shared_ptr<Activity>> live;
  {
    MutexLock lock(mu_);
    if (std::exchange(shutting_down_, true)) return;
    for (const auto& [key, activity] : activities_) live.push_back(activity);
  }
  for (const auto& activity : live) activity->Cancel();
  live.clear();
  {
    MutexLock lock(mu_);
    while (!activities_.empty()) idle_.Wait(mu_);
  }
  queue_->Shutdown();
  thread_.join();
}

void PolledQueue::Poll() {
  this_thread_state.polls_queue = true;
  std::vector<std::pair<QueueTag*, bool>> completed;
  const auto take = [&](gpr_timespec deadline) {
    void* tag = nullptr;
    bool ok = false;
    // gRPC's templates finish an operation inside AsyncNext(), before its tag
    // is known here and can tell TSan about the ordering. See QueueTag.
    const ScopedIgnoreRaces inside_grpc;
    if (queue_->AsyncNext(&tag, &ok, deadline) !=
        grpc::CompletionQueue::GOT_EVENT)
      return false;
    completed.emplace_back(static_cast<QueueTag*>(tag), ok);
    return true;
  };

  const auto take_now = [&] { return take(gpr_inf_past(GPR_CLOCK_MONOTONIC)); };
  // The thread polls briefly before it sleeps (see Linger()), but only amid a
  // run of events that each came soon after the last. So a lone event, such as
  // a heartbeat, costs no more than its own work.
  constexpr int kRunLength = 8;
  int prompt_events = 0;
  const auto take_next = [&] {
    const auto start = std::chrono::steady_clock::now();
    const bool taken = (prompt_events == kRunLength && Linger(take_now)) ||
                       take(gpr_inf_future(GPR_CLOCK_MONOTONIC));
    const bool prompt =
        std::chrono::steady_clock::now() - start < 2 * kLingerTime;
    prompt_events = prompt ? std::min(prompt_events + 1, kRunLength) : 0;
    return taken;
  };
  // gRPC looks at its sockets only when the queue is empty, and each chunk of a
  // transfer queues the next. So after slow work, empty the queue before
  // running any of it, or small messages would wait for the whole transfer. Ask
  // twice: the first look at an empty queue only clears the last event's
  // wake-up.
  constexpr auto kSlow = std::chrono::microseconds(100);
  for (bool was_slow = false; take_next(); completed.clear()) {
    while (was_slow && (take_now() || take_now())) {
    }
    const auto start = std::chrono::steady_clock::now();
    for (const auto& [tag, ok] : completed) tag->Complete(ok);
    was_slow = std::chrono::steady_clock::now() - start > kSlow;
  }
}

}  // namespace farhand::internal
