#include "worker/execution/memory_admission.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace farhand::internal {

bool MemoryAdmission::Admit(Task& task) {
  if (TryReserve(task)) return true;
  waiting_.emplace(task.number_, &task);
  if (task.GainsByWaiting()) gaining_.emplace(task.number_, &task);
  review_due_ = true;
  return false;
}

Task* MemoryAdmission::NextAdmitted() {
  if (waiting_.empty()) return nullptr;
  if (Task* const first = TakeIfAdmitted(*waiting_.begin()->second))
    return first;
  if (!overtakers_.empty() && waiting_.contains(overtakers_.begin()->first)) {
    if (Task* const next = TakeIfAdmitted(*overtakers_.begin()->second))
      return next;
  }
  for (auto gainer = gaining_.begin(); gainers_due_ && gainer != gaining_.end();
       ++gainer) {
    if (Task* const admitted = TakeIfAdmitted(*gainer->second)) return admitted;
  }
  gainers_due_ = false;
  return nullptr;
}

Task* MemoryAdmission::TakeIfAdmitted(Task& task) {
  if (!TryReserve(task)) return nullptr;
  StopWaiting(task);
  return &task;
}

void MemoryAdmission::StopWaiting(const Task& task) {
  waiting_.erase(task.number_);
  gaining_.erase(task.number_);
}

bool MemoryAdmission::TryReserve(Task& task) {
  const int64_t bytes = task.InheritedError().ok() ? task.BytesNeeded() : 0;
  // A request for no memory always succeeds, and one above the limit always
  // fails, so neither has to wait for its turn.
  return task.in_list_ == tasks_.begin() || bytes == 0 ||
                 bytes > task.needs_.memory->limit()
             ? TryReserveInTurn(task, bytes)
             : TryReserveEarly(task, bytes);
}

bool MemoryAdmission::TryReserveInTurn(Task& task, int64_t bytes) const {
  MemoryPool& memory = *task.needs_.memory;
  if (std::optional<Reservation> claim = memory.TryReserve(bytes)) {
    task.reservation_ = *std::move(claim);
    return true;
  }
  if (memory.FitsWithoutEarly(bytes) && ticks_in_turn_ < kMostTicksInTurn)
    return false;
  // In `x = ones(n)`, the release of the old x comes just after the op. So a
  // task gets a tick or two of grace, unless somebody is waiting already.
  if (task.number_ > grace_over_up_to_ && bytes <= memory.limit()) return false;
  task.reservation_ = memory.OutOfMemory(bytes);
  return true;
}

bool MemoryAdmission::TryReserveEarly(Task& task, int64_t bytes) {
  MemoryPool& memory = *task.needs_.memory;
  const bool overtakes =
      !overtakers_.empty() && overtakers_.begin()->second == &task;
  if (!overtakes && task.GainsByWaiting()) return false;
  std::optional<Reservation> claim = memory.TryReserveEarly(
      bytes, overtakes ? memory.limit() : memory.EarlyAllowance());
  if (!claim.has_value()) return false;

  // Any number of tasks may come and go while the oldest stays unfinished, so
  // drop the entries whose memory has been freed.
  if (early_.size() > 2 * early_after_pruning_ + 1024) {
    absl::erase_if(early_, [](const auto& output) {
      return output.second.loan->outstanding() == 0;
    });
    early_after_pruning_ = early_.size();
  }
  early_.emplace(task.op_id_, EarlyOutput{task.number_, claim->loan(),
                                          task.unreleased_outputs_ == 0});
  task.reservation_ = *std::move(claim);
  return true;
}

void MemoryAdmission::Retiring(const Task& task) {
  gainers_due_ = true;
  if (task.overtakes_) {
    overtakers_.erase(task.number_);
    review_due_ |= overtakers_.empty();
  }
  if (task.in_list_ != tasks_.begin()) return;

  stalled_ticks_ = ticks_in_turn_ = 0;
  if (!overtakers_.empty()) overtakers_.clear();
  const auto next = std::next(task.in_list_);
  while (!early_.empty() &&
         (next == tasks_.end() ||
          early_.begin()->second.task_number <= (*next)->number_)) {
    early_.begin()->second.loan->Settle();
    early_.erase(early_.begin());
  }
}

void MemoryAdmission::Released(HandleId id) {
  if (const auto output = early_.find(id.op()); output != early_.end())
    output->second.released = true;
}

void MemoryAdmission::Tick() {
  if (waiting_.empty()) return;
  stalled_ticks_ = std::min(stalled_ticks_ + 1, kStalledTicks);
  if (waiting_.begin()->second == tasks_.front().get()) ++ticks_in_turn_;
  review_due_ = gainers_due_ = true;
  grace_over_up_to_ =
      std::max(grace_over_up_to_,
               std::exchange(newest_at_last_tick_, tasks_.back()->number_));
}

// Describes the unfinished tasks and their devices to ChooseOvertakers().
class MemoryAdmission::Survey {
 public:
  explicit Survey(const MemoryAdmission& admission) : admission_(admission) {
    for (const auto& task : admission.tasks_) tasks_.push_back(task.get());
    for (const Task* const task : tasks_) steps_.push_back(Describe(*task));
  }

  std::vector<Task*> Overtakers(bool window_is_full) const {
    std::vector<Task*> chosen;
    for (const size_t index :
         ChooseOvertakers(steps_, devices_, window_is_full))
      chosen.push_back(tasks_[index]);
    return chosen;
  }

 private:
  PendingStep Describe(const Task& task) {
    using Stage = Task::Stage;
    PendingStep step = {.device = DeviceOf(task),
                        .busy = task.stage_ == Stage::kPreparing ||
                                task.stage_ == Stage::kStarted ||
                                task.needs_.be_oldest,
                        .demand = task.needs_.demand};
    if (task.stage_ != Stage::kStarted && task.InheritedError().ok())
      step.memory = task.Forecast();
    // A step that needs more than the limit fails at once and takes nothing.
    // Counting it as 0 also keeps the planner's sums from overflowing.
    if (step.memory.bytes > devices_[step.device].limit) step.memory.bytes = 0;
    if (task.unreleased_outputs_ == 0) {
      step.released_after =
          std::ranges::upper_bound(tasks_,
                                   std::max(task.released_after_, task.number_),
                                   {}, &Task::number_) -
          tasks_.begin() - 1;
    }
    for (const HandlePtr& input : task.inputs()) {
      if (input->pending()) {
        const size_t producer = producers_.at(input->id().op());
        step.producers.push_back(producer);
        if (input == task.inputs()[0]) step.first_producer = producer;
      } else if (input->value() != nullptr) {
        CountHeld(*input, step);
      }
    }
    producers_[task.op_id_] = steps_.size();
    return step;
  }

  // The index of the task's device in `devices_`. A task that has no outputs
  // goes by its first input.
  size_t DeviceOf(const Task& task) {
    const size_t index = task.op_id_ != 0 || task.inputs().empty()
                             ? task.device_
                             : task.inputs()[0]->place()->device;
    DeviceUse& use = UseOf(index);
    if (const MemoryPool* const pool = task.needs_.memory) {
      use = {pool->limit(), pool->overdraft(), pool->bytes_in_use(),
             pool->bytes_early(), use.held_by_steps};
    }
    return index;
  }

  DeviceUse& UseOf(size_t device) {
    devices_.resize(std::max(devices_.size(), device + 1));
    return devices_[device];
  }

  void CountHeld(const TensorHandle& input, PendingStep& step) {
    const Buffer& buffer = *input.value()->buffer;
    if (!counted_.insert(&buffer).second) return;
    UseOf(input.place()->device).held_by_steps += buffer.size();
    if (const auto early = admission_.early_.find(input.id().op());
        early != admission_.early_.end() && early->second.released)
      step.early_bytes_held += early->second.loan->outstanding();
  }

  const MemoryAdmission& admission_;
  std::vector<Task*> tasks_;
  std::vector<PendingStep> steps_;
  std::vector<DeviceUse> devices_;
  absl::flat_hash_map<uint64_t, size_t> producers_;  // By op id.
  absl::flat_hash_set<const Buffer*> counted_;
};

void MemoryAdmission::Review(bool window_is_full) {
  review_due_ = false;
  overtakers_.clear();
  for (Task* const task : Survey(*this).Overtakers(window_is_full)) {
    if (task->needs_.memory == nullptr) continue;
    task->overtakes_ = true;
    overtakers_.emplace(task->number_, task);
  }
}

}  // namespace farhand::internal
