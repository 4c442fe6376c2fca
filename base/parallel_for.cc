#include "base/parallel_for.h"

#include <algorithm>
#include <exception>
#include <memory>

#include "base/future.h"

namespace farhand::internal {
namespace {

// A helper may come to it after the caller has returned. It then finds no run
// left, and touches nothing of the caller's.
class SharedLoop final : public ThreadPool::SharedWork {
 public:
  SharedLoop(Team team, int64_t count, int64_t grain,
             absl::FunctionRef<void(int64_t, int64_t)> body)
      : team_(team), count_(count), grain_(grain), body_(body) {}

  bool DoPiece() override {
    const int64_t begin = next_.fetch_add(grain_);
    if (begin >= count_) return false;
    const int64_t end = std::min(begin + grain_, count_);
    int64_t settled = end - begin;
    if (team_.IsCancelled() || !TryRun(begin, end))
      settled += std::max<int64_t>(count_ - next_.exchange(count_), 0);
    if (settled_.fetch_add(settled) + settled == count_) done_.Finish();
    return true;
  }

  void AwaitEnd() {
    done_.Wait().IgnoreError();
    if (failure_ != nullptr)
      std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  bool TryRun(int64_t begin, int64_t end) {
    try {
      body_(begin, end);
      return true;
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
      return false;
    }
  }

  const Team team_;
  const int64_t count_;
  const int64_t grain_;
  const absl::FunctionRef<void(int64_t, int64_t)> body_;
  std::atomic<int64_t> next_ = 0;
  std::atomic<int64_t> settled_ = 0;  // Numbers that were run or skipped.
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  Completion done_;
};

}  // namespace

void ParallelFor(Team team, int64_t count, int64_t grain,
                 absl::FunctionRef<void(int64_t, int64_t)> body) {
  if (team.size() == 1 || count <= grain) {
    for (int64_t begin = 0; begin < count && !team.IsCancelled();
         begin += grain)
      body(begin, std::min(begin + grain, count));
    return;
  }
  const auto loop = std::make_shared<SharedLoop>(team, count, grain, body);
  team.helpers->WorkTogether(
      loop, std::min<int64_t>((count - 1) / grain, team.size() - 1));
  loop->AwaitEnd();
}

}  // namespace farhand::internal
