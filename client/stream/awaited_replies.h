#ifndef FARHAND_CLIENT_STREAM_AWAITED_REPLIES_H_
#define FARHAND_CLIENT_STREAM_AWAITED_REPLIES_H_

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/future.h"
#include "proto/worker.pb.h"
#include "remote_mgr/remote_mgr.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

using AnswerPtr = std::shared_ptr<Future<v1::Answer>>;

// Everything that callers are waiting for from one worker. It is kept in one
// place so that losing the worker can end every wait. Not thread-safe.
class AwaitedReplies {
 public:
  // ---- Outcomes, which say that a tensor is ready or has failed ----

  // Returns false if the outcome of `id` is awaited already.
  bool AddOutcome(HandleId id) { return outcomes_.insert(id).second; }
  void RemoveOutcome(HandleId id) { outcomes_.erase(id); }

  // ---- Answers, which carry the token of the entry that asked ----

  // Returns the future that the answer with `token` will resolve.
  AnswerPtr AddAnswer(uint64_t token);
  // Null unless that answer is awaited.
  AnswerPtr FindAnswer(uint64_t token) const;
  void RemoveAnswer(uint64_t token);

  // Takes in an answer or, since long answers come in parts, one part. If the
  // answer is awaited and now complete, leaves all of it in `part` and returns
  // its future, which the caller resolves once it holds no lock. Otherwise
  // returns null.
  AnswerPtr Complete(v1::Answer& part);

  // ---- Bulk calls, which run beside the op stream ----

  void AddBulkCall(std::shared_ptr<Canceller> cancel);
  void RemoveBulkCall(const std::shared_ptr<Canceller>& cancel);

  // Fails the awaited handles and answers with `error`, and cancels the bulk
  // calls. Call with no lock held.
  void FailAll(const RemoteMgr& handles, const absl::Status& error) const;

 private:
  absl::flat_hash_set<HandleId> outcomes_;
  absl::flat_hash_map<uint64_t, AnswerPtr> answers_;
  absl::flat_hash_map<uint64_t, v1::Answer> partial_answers_;
  absl::flat_hash_set<std::shared_ptr<Canceller>> bulk_calls_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_AWAITED_REPLIES_H_
