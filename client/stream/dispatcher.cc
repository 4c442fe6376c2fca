#include "client/stream/dispatcher.h"

#include <optional>
#include <utility>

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
    {
      MutexLock lock(mu_);
      batch = link.batches_.TakeDue();
      link.thread_is_sending_ = batch.has_value();
    }
    if (!batch.has_value()) return;
    link.stream().Send(*std::move(batch));
  }
}

void Dispatcher::ScheduleSend(LinkPtr link) {
  callbacks_->Schedule([self = shared_from_this(), link = std::move(link)] {
    Transaction transaction(*self);
    link->send_is_scheduled_ = false;
    transaction.SendNow(*link);
  });
}

}  // namespace farhand::internal
