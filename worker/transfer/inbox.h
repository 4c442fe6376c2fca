#ifndef FARHAND_WORKER_TRANSFER_INBOX_H_
#define FARHAND_WORKER_TRANSFER_INBOX_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "worker/context/session_context.h"
#include "worker/transfer/peer_directory.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Brings one session's RECEIVE entries together with their data, from the
// client or a peer, whichever comes first. Belongs to the session's strand.
//
//   expected -> data or an offer has come -> has memory
//            -> [granted -> filling] -> concluded
//
// An error concludes a receive from any state, and the first conclusion wins.
class Inbox {
 public:
  using Writer = SinkPtr<v1::WriteResponse>;
  // For the counts. What the client relays is the client's.
  enum class Origin : uint8_t { kClient, kPeer };

  Inbox(SessionContext& session, const PeerDirectory& peers)
      : session_(session), peers_(peers) {}

  // Adds the handle to the table. If `spec` or `device` is bad, it has failed.
  absl::Status Expect(uint64_t receive, uint64_t source, uint64_t device,
                      absl::StatusOr<TensorSpec> spec);

  // Says that the stream has reached this op id: data for a receive up to it
  // that is not expected now is stale, not early.
  void Reached(uint64_t op_id);

  // Takes a small tensor or an error. Fails if too much is early.
  absl::Status Deliver(v1::Delivery delivery, Origin origin);

  // The steps of a Write call. Each answers through `writer`.
  void Offer(uint64_t receive, const Writer& writer, Origin origin);
  void AddChunk(uint64_t receive, const Writer& writer, const v1::Chunk& chunk);
  // The receive keeps what it has, for another Write to finish.
  void Withdraw(uint64_t receive, const Writer& writer);

  // Fails the receives that still need one source, or with none given, all.
  void Fail(std::optional<uint64_t> source, const absl::Status& error);

 private:
  class ReceiveTask;

  // What has come for a receive.
  struct Arrival {
    int64_t bytes() const;

    std::optional<absl::StatusOr<std::string>> content;
    Writer writer;
    Origin origin = Origin::kClient;
  };

  absl::Status TryExpect(uint64_t receive, uint64_t source, uint64_t device,
                         absl::StatusOr<TensorSpec> spec);
  ReceiveTask* FindTask(uint64_t receive) const;
  absl::Status Park(uint64_t receive, Arrival arrival);
  Arrival Unpark(uint64_t receive);

  SessionContext& session_;
  const PeerDirectory& peers_;
  uint64_t reached_ = 0;
  absl::flat_hash_map<uint64_t, ReceiveTask*> expected_;
  // Bounded by the window, since the client takes credit for a receive before
  // it issues the send.
  std::map<uint64_t, Arrival> parked_;
  int64_t parked_bytes_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_INBOX_H_
