#include "device/stream.h"

#include <utility>

namespace farhand::internal {

absl::Status Stream::Entry::Inherited() const {
  for (const FillingPtr& read : work.reads) {
    if (read->failed()) return read->result().status();
  }
  return absl::OkStatus();
}

void Stream::Entry::Started(bool may_fail) const {
  FillingPtr sole_doubt;
  const auto inherit = [&](const FillingPtr& earlier) {
    FillingPtr doubt = Doubt(earlier);
    if (doubt == nullptr || doubt == sole_doubt) return;
    // This work inherits from them all, so it can stand for several.
    may_fail |= sole_doubt != nullptr || doubt->failed() || !doubt->may_fail_;
    sole_doubt = std::move(doubt);
  };
  for (const FillingPtr& read : work.reads) inherit(read);
  if (work.overwrites != nullptr) inherit(work.overwrites);
  finished->may_fail_ = may_fail;
  if (!may_fail) finished->doubt_ = std::move(sole_doubt);
}

void Stream::Entry::Finish(const absl::Status& own) && {
  absl::Status status = Inherited();
  status.Update(own.ok() || work.blame == nullptr ? own : work.blame(own));
  finished->kept_value_ = work.refuse != nullptr;
  if (work.overwrites != nullptr && work.overwrites->failed()) {
    finished->kept_value_ = work.overwrites->refused();
    status = work.overwrites->result().status();
  } else if (work.refuse != nullptr && !status.ok()) {
    status = work.refuse(status);
  }
  work = {};
  finished->Finish(std::move(status));
}

FillingPtr Stream::Launch(Work work) {
  auto finished = std::make_shared<Filling>();
  finished->stream_ = this;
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
  FillingPtr obstacle;
  {
    MutexLock lock(mu_);
    while (runnable.size() < entries_in_a_turn_ && !queue_.empty()) {
      // What it doubts is known only once the entries before it have started.
      if (queue_.front().work.refuse != nullptr && !runnable.empty()) break;
      obstacle = Obstacle(queue_.front());
      if (obstacle != nullptr) break;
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

FillingPtr Stream::Obstacle(const Entry& entry) const {
  for (const FillingPtr& read : entry.work.reads) {
    if (read->resolved()) continue;
    if (read->stream_ != this) return read;
    if (entry.work.refuse == nullptr) continue;
    if (FillingPtr doubt = Doubt(read)) return doubt;
  }
  return nullptr;
}

FillingPtr Stream::Doubt(const FillingPtr& work) {
  if (work->resolved()) return work->failed() ? work : nullptr;
  if (work->may_fail_) return work;
  const FillingPtr& doubt = work->doubt_;
  if (doubt == nullptr || !doubt->resolved()) return doubt;
  return doubt->failed() ? work : nullptr;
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
