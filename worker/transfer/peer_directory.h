#ifndef FARHAND_WORKER_TRANSFER_PEER_DIRECTORY_H_
#define FARHAND_WORKER_TRANSFER_PEER_DIRECTORY_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "worker/context/session_context.h"
#include "worker/transfer/peer.h"

namespace farhand::internal {

// The other workers that one session trades tensors with. The client introduces
// each under a number, its slot, which SEND and RECEIVE entries then use. Use
// it on the session's strand.
class PeerDirectory {
 public:
  explicit PeerDirectory(SessionContext& session) : session_(session) {}

  // Adds the peer, or completes one that was first introduced without its
  // session. Fails if the slot is taken, or there are too many peers.
  absl::StatusOr<std::shared_ptr<Peer>> Add(const v1::Peer& introduction);

  // These return null if the slot is empty. Remove() leaves the peer open.
  std::shared_ptr<Peer> Find(uint64_t slot) const;
  std::shared_ptr<Peer> Remove(uint64_t slot);

  // What to call the worker in `slot` in a status report.
  std::string NameOf(uint64_t slot) const;

  // Call kTicksInLease times in each lease. See Peer::Tick().
  void Tick();
  // Cancels the calls to every peer, and empties the directory.
  void Close();

 private:
  SessionContext& session_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<Peer>> by_slot_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_PEER_DIRECTORY_H_
