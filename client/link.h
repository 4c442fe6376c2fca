#ifndef FARHAND_CLIENT_LINK_H_
#define FARHAND_CLIENT_LINK_H_

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/future.h"
#include "client/batch_queue.h"
#include "remote_mgr/handle_id.h"
#include "worker_cache/worker_interface.h"

namespace farhand::internal {

using AnswerPtr = std::shared_ptr<Future<v1::Answer>>;

// What callers are waiting for from one worker. All of it fails with the link.
struct Outstanding {
  absl::flat_hash_set<HandleId> watches;
  absl::flat_hash_map<uint64_t, AnswerPtr> questions;
  absl::flat_hash_map<uint64_t, Canceller> bulk_calls;
};

// The client's end of one op stream. The Dispatcher's mutex guards it.
struct Link {
  bool HasRoomFor(Credit credit) const {
    return (issued - finished + credit).FitsIn(window);
  }

  // Makes the caller the one thread that sends, if anything is due.
  bool ClaimSending() { return !sending && (sending = batches.HasDue()); }

  SinkPtr<v1::RunRequest> requests;
  v1::SessionRef session;
  bool welcomed = false;
  bool ended = false;
  // Once it has failed, it takes no more entries.
  absl::Status status;
  absl::Status gpu_fault;

  BatchQueue batches;
  bool sending = false;
  bool delegated = false;  // The callback pool is about to look at `batches`.

  Credit window;
  Credit issued;
  Credit finished;

  // Workers that this one has been told how to reach, and that it has expected
  // tensors from, by index.
  absl::flat_hash_set<int> destinations;
  absl::flat_hash_set<int> sources;

  Outstanding outstanding;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_LINK_H_
