#ifndef FARHAND_TESTS_SUPPORT_RECORDER_H_
#define FARHAND_TESTS_SUPPORT_RECORDER_H_

#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "base/mutex.h"
#include "tests/support/matchers.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// The receiving end of a call, for a test to read in order.
template <typename Message>
class Recorder final : public Sink<Message> {
 public:
  static std::shared_ptr<Recorder> New() {
    return std::make_shared<Recorder>();
  }

  void Send(Message message) override {
    MutexLock lock(mu_);
    messages_.push_back(std::move(message));
    changed_.SignalAll();
  }

  void Close(absl::Status status) override {
    MutexLock lock(mu_);
    EXPECT_FALSE(end_.has_value()) << "closed twice";
    end_ = std::move(status);
    changed_.SignalAll();
  }

  // OutOfRange if the call has ended well.
  absl::StatusOr<Message> Next() {
    MutexLock lock(mu_);
    for (const absl::Time deadline = Soon(); messages_.empty();) {
      if (end_.has_value())
        return end_->ok() ? absl::OutOfRangeError("ended") : *end_;
      if (!changed_.Wait(mu_, deadline))
        return absl::UnknownError("nothing came");
    }
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

  absl::Status End() {
    MutexLock lock(mu_);
    for (const absl::Time deadline = Soon();
         !end_.has_value() && changed_.Wait(mu_, deadline);) {
    }
    return end_.value_or(absl::UnknownError("the call did not end"));
  }

 private:
  Mutex mu_;
  CondVar changed_;
  std::deque<Message> messages_ ABSL_GUARDED_BY(mu_);
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_RECORDER_H_
