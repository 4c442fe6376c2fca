#ifndef FARHAND_CLIENT_STREAM_LINK_SET_H_
#define FARHAND_CLIENT_STREAM_LINK_SET_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "client/stream/link.h"

namespace farhand::internal {

// A session's links, by worker and by slot. Not thread-safe; reach it through a
// Transaction.
class LinkSet {
 public:
  // Makes a new link the latest of `worker`. It has no stream yet.
  const LinkPtr& Add(const WorkerPtr& worker);

  // The newest link of a worker that has had one, by WorkerInfo::index. It may
  // have been lost.
  Link& Latest(int worker) const { return *latest_[worker]; }

  // Requires that the link in `slot` is alive, as every partner of a live link
  // is.
  Link& InSlot(uint32_t slot) const { return *live_.at(slot); }
  // Frees the slot of a link that has been lost.
  void RemoveSlot(uint32_t slot) { live_.erase(slot); }

  // Notes that the session has closed for `reason`, and returns the workers
  // that are still in it.
  std::vector<WorkerPtr> Close(const absl::Status& reason);
  // OK until then.
  const absl::Status& closed() const { return closed_; }

 private:
  std::vector<LinkPtr> latest_;
  absl::flat_hash_map<uint32_t, LinkPtr> live_;
  uint32_t last_slot_ = 0;
  absl::Status closed_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_LINK_SET_H_
