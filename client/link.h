#ifndef FARHAND_CLIENT_LINK_H_
#define FARHAND_CLIENT_LINK_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/future.h"
#include "client/batch_queue.h"
#include "client/op_stream.h"
#include "client/topology.h"
#include "remote_mgr/tensor_handle.h"

namespace farhand::internal {

using AnswerPtr = std::shared_ptr<Future<v1::Answer>>;

// What callers are waiting for from one worker. All of it fails with the link.
struct Outstanding {
  // If `answer` ends an open question, makes it whole and returns who waits.
  AnswerPtr Complete(v1::Answer& answer) {
    const auto question = questions.find(answer.token());
    if (question == questions.end()) return nullptr;
    if (answer.continued()) {
      continued[answer.token()].MergeFrom(answer);
      return nullptr;
    }
    if (auto earlier = continued.extract(answer.token())) {
      earlier.mapped().MergeFrom(answer);
      answer = std::move(earlier.mapped());
    }
    return std::move(questions.extract(question).mapped());
  }
  absl::flat_hash_set<HandleId> watches;
  absl::flat_hash_map<uint64_t, AnswerPtr> questions;   // By token.
  absl::flat_hash_map<uint64_t, v1::Answer> continued;  // What has come so far.
  absl::flat_hash_set<std::shared_ptr<Canceller>> bulk_calls;
};

// What a worker says in its Welcome. A link that has yet to be welcomed goes by
// what the worker said last.
struct Terms {
  absl::Duration lease;
  uint32_t version = kMinProtocolVersion;
  Credit window = kWindow;
  int64_t max_handles = std::numeric_limits<int64_t>::max();
  std::string release;
  std::string peer_address;  // Where other workers reach it.
  absl::flat_hash_set<const OpDef*> missing_ops;
};

// The client's end of one session on one run of a worker. Once lost, it is
// never used again, and the worker gets a new one. The Dispatcher's mutex
// guards all but the constants.
struct Link {
  Link(WorkerPtr worker, uint32_t slot)
      : worker(std::move(worker)), slot(slot) {}

  bool alive() const { return !lost->resolved(); }
  absl::Status status() const {
    return alive() ? absl::OkStatus() : lost->result().status();
  }
  bool Holds(const TensorHandle& handle) const {
    return handle.place()->lost == lost;
  }

  bool HasRoomFor(Credit credit) const {
    return (issued - finished + credit).FitsIn(terms.window);
  }

  // Makes the caller the one thread that sends, if anything is due.
  bool ClaimSending() { return !sending && (sending = batches.HasDue()); }

  const WorkerPtr worker;
  const uint32_t slot;  // What other workers know it by.
  // Only ever fails. Nothing listens to it, so that it can do so under the
  // lock.
  const std::shared_ptr<Completion> lost = std::make_shared<Completion>();
  // These two are set once, before any other thread sees the link.
  std::vector<std::shared_ptr<Place>> places;  // By device.
  std::shared_ptr<OpStream> stream;

  Terms terms;
  std::optional<v1::SessionRef> session;  // Once welcomed.
  v1::SessionRef abandoned;               // The last that an earlier link had.
  bool retired = false;                   // No new link follows it.
  bool ended = false;                     // Its stream has.
  absl::Status gpu_fault;

  BatchQueue batches;
  bool sending = false;
  bool delegated = false;  // The callback pool is about to look at `batches`.

  Credit issued;
  Credit finished;
  int64_t handles = 0;

  // The slots of the links that it has been told of, as they have of it.
  absl::flat_hash_set<uint32_t> partners;
  // To give once this worker is heard again, and so is not simply dead.
  std::string relay_warning;

  Outstanding outstanding;
  // What custom ops' rules gave, by serialized question.
  absl::flat_hash_map<std::string, AnswerPtr> inferred;
};
using LinkPtr = std::shared_ptr<Link>;

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_LINK_H_
