#include "client/stream/dispatcher.h"

#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "client/stream/relay.h"
#include "client/stream/transaction.h"

namespace farhand::internal {

Dispatcher::Dispatcher(v1::Hello hello, std::vector<std::string> torch_secrets,
                       std::shared_ptr<PolledQueue> queue,
                       std::shared_ptr<ThreadPool> callbacks)
    : hello_(std::move(hello)),
      torch_secrets_(std::move(torch_secrets)),
      queue_(std::move(queue)),
      callbacks_(std::move(callbacks)),
      relays_(std::make_shared<Relays>(callbacks_)) {}

void Dispatcher::SendDueBatches(Link& link) {
  while (true) {
    std::optional<v1::RunRequest> batch;
    bool rests = false;
    {
      MutexLock lock(mu_);
      batch = link.batches_.TakeDue();
      link.thread_is_sending_ = batch.has_value();
      rests = link.batches_.TakeNewRest();
    }
    if (rests) ScheduleEndOfRest(link.shared_from_this());
    if (!batch.has_value()) return;
    link.stream().Send(*std::move(batch));
  }
}

void Dispatcher::ScheduleEndOfRest(LinkPtr link) {
  constexpr absl::Duration kRest = absl::Microseconds(500);
  queue_->RunAt(absl::Now() + kRest, [self = shared_from_this(),
                                      link = std::move(link)](bool /*fired*/) {
    Transaction transaction(*self);
    link->batches_.EndRest();
    transaction.SendNow(*link);
  });
}

void Dispatcher::ScheduleSend(LinkPtr link) {
  callbacks_->Schedule([self = shared_from_this(), link = std::move(link)] {
    Transaction transaction(*self);
    link->send_is_scheduled_ = false;
    transaction.SendNow(*link);
  });
}

}  // namespace farhand::internal
