#include "worker/execution/executor.h"

#include <utility>

#include "base/errors.h"

namespace farhand::internal {
namespace {

// What starting a task costs, in element operations.
constexpr double kTaskOverhead = 128;

// A client may wait before the window is quite full, since it hears of finished
// work only now and then.
constexpr Credit kNearlyFull = {kWindow.ops / 4 * 3, kWindow.bytes / 4 * 3};

}  // namespace

void Task::Proceed() { executor_->Enqueue(*this); }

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
  task.in_list_ = tasks_.insert(tasks_.end(), std::move(owned));
  task.number_ = ++last_number_;
  unfinished_ = unfinished_ + task.credit_;

  if (!outputs.empty()) {
    task.op_id_ = outputs[0]->id().op();
    task.device_ = outputs[0]->place()->device;
    task.wants_ = task.unreleased_outputs_ = static_cast<int>(outputs.size());
    producers_.emplace(task.op_id_, &task);
  }

  // The extra 1 keeps the task from starting until all its needs are counted.
  task.unmet_needs_ = 1;
  for (const HandlePtr& input : task.inputs()) {
    // Count ready inputs too. On a GPU, an output is ready while its task is
    // still unfinished, and that task could yet be cancelled.
    if (Task* const producer = ProducerOf(input->id());
        producer != nullptr && !task.needs_.only_observes)
      ++producer->wants_;
    if (!input->pending()) continue;
    ++task.unmet_needs_;
    input->content().OnResolved([&task] { Satisfy(task); });
  }
  if (task.needs_.demand != Demand::kNone || task.needs_.be_oldest)
    admission_.Demanded();
  if (task.needs_.be_oldest) {
    ++task.unmet_needs_;
    WakeIfWaitingToBeOldest();
  }
  Satisfy(task);
}

bool Executor::Advance() {
  while (budget_ > 0) {
    Task* const task = TakeStartable();
    if (task == nullptr) return true;
    Spend(kTaskOverhead);
    task->stage_ = Task::Stage::kStarted;
    task->Start();
  }
  return false;
}

bool Executor::EndTurn() {
  if (!Advance()) return false;
  if (!admission_.review_due()) return true;
  admission_.Review(!unfinished_.FitsIn(kNearlyFull));
  return Advance() && !admission_.review_due();
}

Task* Executor::TakeStartable() {
  while (!queue_.empty()) {
    Task& task = *queue_.front();
    queue_.pop_front();
    if (task.needs_.memory == nullptr || admission_.Admit(task)) return &task;
    task.stage_ = Task::Stage::kAwaitingMemory;
  }
  return admission_.NextAdmitted();
}

void Executor::Abort(absl::Status reason) {
  aborted_.Update(std::move(reason));
  for (auto next = tasks_.begin(); next != tasks_.end();) {
    Task& task = **next++;
    if (!task.cancelled_.exchange(true)) TellCancelled(task);
  }
}

void Executor::Released(HandleId id) {
  admission_.Released(id);
  Task* const producer = ProducerOf(id);
  if (producer == nullptr) return;
  --producer->unreleased_outputs_;
  producer->released_after_ = last_number_;
  if (--producer->wants_ == 0) Cancel(*producer);
}

void Executor::TellCancelled(Task& task) {
  // A cancelled task needs no memory, so it can stop waiting for some.
  if (task.stage_ == Task::Stage::kAwaitingMemory) Enqueue(task);
  task.Cancel();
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
    TellCancelled(next);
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

std::string Executor::DescribeWait(const Task& task) {
  for (const HandlePtr& input : task.inputs()) {
    if (input->pending()) return absl::StrCat("waits for ", input->id());
  }
  if (task.needs_.be_oldest) return "waits for all earlier work";
  if (task.stage_ != Task::Stage::kAwaitingMemory) return task.Activity();
  return absl::StrCat("waits for its turn to reserve ",
                      FormatBytes(task.BytesNeeded()));
}

void Executor::Satisfy(Task& task) {
  if (--task.unmet_needs_ > 0) return;
  task.stage_ = Task::Stage::kPreparing;
  task.Prepare();
}

void Executor::Enqueue(Task& task) {
  if (task.stage_ == Task::Stage::kAwaitingMemory) {
    admission_.StopWaiting(task);
  } else if (task.stage_ != Task::Stage::kPreparing) {
    return;
  }
  task.stage_ = Task::Stage::kQueued;
  queue_.push_back(&task);
}

void Executor::WakeIfWaitingToBeOldest() {
  if (!tasks_.empty() && std::exchange(tasks_.front()->needs_.be_oldest, false))
    Satisfy(*tasks_.front());
}

void Executor::Retire(Task& task) {
  admission_.Retiring(task);
  unfinished_ = unfinished_ - task.credit_;
  finished_ = finished_ + task.credit_;
  if (task.op_id_ != 0) producers_.erase(task.op_id_);
  tasks_.erase(task.in_list_);
  WakeIfWaitingToBeOldest();
}

}  // namespace farhand::internal
