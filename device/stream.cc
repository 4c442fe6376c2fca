#include "device/stream.h"

#include <utility>

namespace farhand::internal {

absl::Status Stream::Entry::Inherited() const {
  for (const BufferPtr& buffer : work.reads) {
    if (buffer->filled() != nullptr && buffer->filled()->failed())
      return buffer->filled()->result().status();
  }
  return absl::OkStatus();
}

void Stream::Entry::Finish(const absl::Status& own) && {
  absl::Status status = Inherited();
  status.Update(own.ok() || work.blame == nullptr ? own : work.blame(own));
  work = {};
  finished->Finish(std::move(status));
}

std::shared_ptr<Event> Stream::Launch(Work work) {
  auto finished = std::make_shared<Event>();
  for (const BufferPtr& buffer : work.writes) buffer->SetFiller(this, finished);
  {
    MutexLock lock(mu_);
    queue_.push_back({std::move(work), finished});
    if (std::exchange(active_, true)) return finished;
  }
  ScheduleTurn();
  return finished;
}

void Stream::ScheduleTurn() {
  threads_->Schedule([self = shared_from_this()] { self->TakeTurn(); });
}

void Stream::TakeTurn() {
  std::vector<Entry> runnable;
  std::shared_ptr<Event> obstacle;
  {
    MutexLock lock(mu_);
    while (runnable.size() < entries_in_a_turn_ && !queue_.empty() &&
           (obstacle = Obstacle(queue_.front())) == nullptr) {
      runnable.push_back(std::move(queue_.front()));
      queue_.pop_front();
    }
  }
  if (!runnable.empty()) Execute(std::move(runnable));
  if (obstacle != nullptr)
    return obstacle->OnResolved(
        [self = shared_from_this()] { self->ScheduleTurn(); });
  {
    MutexLock lock(mu_);
    active_ = !queue_.empty();
    if (!active_) return;
  }
  ScheduleTurn();
}

std::shared_ptr<Event> Stream::Obstacle(const Entry& entry) const {
  for (const BufferPtr& buffer : entry.work.reads) {
    if (buffer->filled() != nullptr && buffer->filler() != this &&
        !buffer->filled()->resolved())
      return buffer->filled();
  }
  return nullptr;
}

void Stream::Execute(std::vector<Entry> entries) {
  for (Entry& entry : entries) {
    const absl::Status status = entry.Inherited().ok()
                                    ? std::move(entry.work.run)(nullptr)
                                    : absl::OkStatus();
    std::move(entry).Finish(status);
  }
}

}  // namespace farhand::internal
