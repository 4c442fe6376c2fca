#ifndef FARHAND_WORKER_TRANSFER_OUTBOX_H_
#define FARHAND_WORKER_TRANSFER_OUTBOX_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "worker/context/session_context.h"
#include "worker/transfer/peer_directory.h"

namespace farhand::internal {

// Carries out one session's SEND entries. Use it on the session's strand.
//
// A send is identified by its "receive": the op id of the matching RECEIVE
// entry on the peer. A small tensor, or the error that stands for a tensor,
// goes on the peer's Push stream. A large one goes through a Write call. If
// that fails twice, the client is asked to relay the tensor, and a large one is
// "held" here for the client to read.
//
//   preparing -> [awaiting the peer] -> pushed or writing -> [held] -> finished
//       ^-----------------------------------'
class Outbox {
 public:
  Outbox(SessionContext& session, PeerDirectory& peers)
      : session_(session), peers_(peers) {}

  // Adds the peer to the directory, and starts the sends that were waiting to
  // learn where it is.
  absl::Status AddPeer(const v1::Peer& introduction);
  // Removes the peer from the directory, and cancels the sends to it.
  void RemovePeer(uint64_t slot);

  absl::Status Send(HandlePtr tensor, uint64_t peer, uint64_t receive);
  // Cancels the send, if it is unfinished.
  void EndSend(uint64_t receive);

  // The tensor of a send that waits for the client to relay it.
  absl::StatusOr<HandlePtr> Held(uint64_t receive) const;

  // Sends the pushes that have gathered. Call at the end of each turn.
  void Flush();

 private:
  class SendTask;

  // The receives of the unfinished sends to `peer`.
  std::vector<uint64_t> SendsTo(const Peer& peer) const;

  SessionContext& session_;
  PeerDirectory& peers_;
  absl::flat_hash_map<uint64_t, SendTask*> sends_;  // By receive.
  std::vector<std::shared_ptr<Peer>> unflushed_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_OUTBOX_H_
