#include "client/stream/link_set.h"

#include <algorithm>
#include <memory>

namespace farhand::internal {

const LinkPtr& LinkSet::Add(const WorkerPtr& worker) {
  latest_.resize(std::max<size_t>(latest_.size(), worker->index + 1));
  LinkPtr& link = latest_[worker->index];
  link = std::make_shared<Link>(worker, ++last_slot_, link.get());
  live_.emplace(link->slot(), link);
  return link;
}

std::vector<WorkerPtr> LinkSet::Close(const absl::Status& reason) {
  closed_ = reason;
  std::vector<WorkerPtr> workers;
  for (const LinkPtr& link : latest_) {
    if (link != nullptr && !link->retired())
      workers.push_back(link->shared_worker());
  }
  return workers;
}

}  // namespace farhand::internal
