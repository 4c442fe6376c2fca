#include "worker/executor.h"

#include <algorithm>
#include <optional>

#include "base/errors.h"

namespace farhand::internal {
namespace {

// What starting a task costs, in element operations.
constexpr double kTaskOverhead = 128;

// A session may reserve this fraction of a device ahead of its oldest task, so
// that it cannot crowd others out with work that is only waiting.
constexpr int64_t kRunAheadDivisor = 4;

}  // namespace

void Task::Finish() { executor_->Retire(*this); }

absl::Status Task::InheritedError() const {
  for (const HandlePtr& input : inputs()) {
    if (input->content().failed()) return input->status();
  }
  if (!cancelled_ || !executor_->aborted_.ok()) return executor_->aborted_;
  return absl::CancelledError("it was released before it was ready");
}

void Executor::Submit(std::unique_ptr<Task> owned,
                      absl::Span<const HandlePtr> outputs) {
  Task& task = *owned;
  task.executor_ = this;
  task.position_ = tasks_.insert(tasks_.end(), std::move(owned));
  unfinished_ = unfinished_ + task.credit_;

  if (!outputs.empty()) {
    task.op_id_ = outputs[0]->id().op();
    task.wants_ = std::ssize(outputs);
    producers_.emplace(task.op_id_, &task);
  }

  task.unmet_needs_ = 1;  // Until all are counted.
  for (const HandlePtr& input : task.inputs()) {
    // On a GPU, a ready input's task may yet be cancelled.
    if (Task* const producer = ProducerOf(input->id());
        producer != nullptr && !task.needs_.only_observes)
      ++producer->wants_;
    if (!input->pending()) continue;
    ++task.unmet_needs_;
    input->content().OnResolved([this, &task] { Satisfy(task); });
  }
  if (task.needs_.memory != nullptr) {
    ++task.unmet_needs_;
    awaiting_memory_.push_back(&task);
  }
  if (task.needs_.be_oldest) {
    ++task.unmet_needs_;
    WakeIfWaitingToBeOldest();
  }
  Satisfy(task);
}

bool Executor::Advance() {
  while (true) {
    ReserveInOrder();
    if (startable_.empty()) return true;
    if (budget_ <= 0) return false;
    Task* const task = startable_.front();
    startable_.pop_front();
    Spend(kTaskOverhead);
    task->Start();
  }
}

void Executor::Abort(absl::Status reason) {
  aborted_.Update(std::move(reason));
  for (auto next = tasks_.begin(); next != tasks_.end();) {
    Task& task = **next++;
    if (!task.cancelled_.exchange(true)) task.Cancel();
  }
}

void Executor::Released(HandleId id) {
  if (Task* const producer = ProducerOf(id);
      producer != nullptr && --producer->wants_ == 0)
    Cancel(*producer);
}

void Executor::Cancel(Task& task) {
  for (std::vector<Task*> unwanted = {&task}; !unwanted.empty();) {
    Task& next = *unwanted.back();
    unwanted.pop_back();
    if (next.cancelled_.exchange(true)) continue;
    for (const HandlePtr& input : next.inputs()) {
      if (Task* const producer = ProducerOf(input->id());
          producer != nullptr && --producer->wants_ == 0)
        unwanted.push_back(producer);
    }
    next.Cancel();
  }
}

std::vector<std::string> Executor::DescribeOldest(size_t count) const {
  std::vector<std::string> sentences;
  for (auto task = tasks_.begin();
       task != tasks_.end() && sentences.size() < count; ++task)
    sentences.push_back((*task)->Name() + " " + DescribeWait(**task));
  return sentences;
}

Task* Executor::ProducerOf(HandleId id) const {
  const auto found = producers_.find(id.op());
  return found == producers_.end() ? nullptr : found->second;
}

std::string Executor::DescribeWait(const Task& task) const {
  for (const HandlePtr& input : task.inputs()) {
    if (input->pending()) return absl::StrCat("waits for ", input->id());
  }
  if (task.needs_.be_oldest) return "waits for all earlier work";
  if (task.unmet_needs_ == 0) return task.Activity();
  return absl::StrCat("waits for its turn to reserve ",
                      FormatBytes(task.BytesNeeded()));
}

void Executor::ReserveInOrder() {
  while (!awaiting_memory_.empty()) {
    Task& task = *awaiting_memory_.front();
    MemoryPool& memory = *task.needs_.memory;
    const int64_t bytes = task.InheritedError().ok() ? task.BytesNeeded() : 0;
    const bool oldest = task.position_ == tasks_.begin();
    if (!oldest && bytes > 0 &&
        run_ahead_bytes_ + bytes > memory.limit() / kRunAheadDivisor)
      return;

    if (std::optional<Reservation> claim = memory.TryReserve(bytes)) {
      task.reservation_ = *std::move(claim);
    } else if (oldest) {
      task.reservation_ = memory.OutOfMemory(bytes);
    } else {
      return;
    }
    task.run_ahead_bytes_ = oldest ? 0 : bytes;
    run_ahead_bytes_ += task.run_ahead_bytes_;
    awaiting_memory_.pop_front();
    Satisfy(task);
  }
}

void Executor::Satisfy(Task& task) {
  if (--task.unmet_needs_ == 0) startable_.push_back(&task);
}

void Executor::WakeIfWaitingToBeOldest() {
  if (!tasks_.empty() && std::exchange(tasks_.front()->needs_.be_oldest, false))
    Satisfy(*tasks_.front());
}

void Executor::Retire(Task& task) {
  run_ahead_bytes_ -= task.run_ahead_bytes_;
  unfinished_ = unfinished_ - task.credit_;
  finished_ = finished_ + task.credit_;
  if (task.op_id_ != 0) producers_.erase(task.op_id_);
  tasks_.erase(task.position_);
  WakeIfWaitingToBeOldest();
}

}  // namespace farhand::internal
