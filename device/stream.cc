#include "device/stream.h"

#include <utility>

namespace farhand::internal {

Stream::Stream(std::shared_ptr<ThreadPool> threads)
    : strand_(std::make_shared<Strand>(std::move(threads))) {}

std::shared_ptr<Event> Stream::Launch(Work work) {
  auto finished = std::make_shared<Event>();
  for (const BufferPtr& buffer : work.writes) buffer->set_filled(finished);
  strand_->Post([self = shared_from_this(),
                 entry = Entry{std::move(work), finished}]() mutable {
    self->queue_.push_back(std::move(entry));
    self->Pump();
  });
  return finished;
}

void Stream::Pump() {
  while (!stalled_ && !queue_.empty()) {
    Entry& entry = queue_.front();
    absl::Status status;
    for (const BufferPtr& buffer : entry.work.reads) {
      Event* const filled = buffer->filled();
      if (filled == nullptr) continue;
      if (!filled->resolved()) {
        stalled_ = true;
        filled->OnResolved([self = shared_from_this()] {
          self->strand_->Post([self] {
            self->stalled_ = false;
            self->Pump();
          });
        });
        return;
      }
      status.Update(filled->result().status());
    }
    if (status.ok()) status = std::move(entry.work.run)();
    const std::shared_ptr<Event> finished = std::move(entry.finished);
    queue_.pop_front();
    finished->Finish(std::move(status));
  }
}

}  // namespace farhand::internal
