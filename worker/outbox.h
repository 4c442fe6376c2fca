#ifndef FARHAND_WORKER_OUTBOX_H_
#define FARHAND_WORKER_OUTBOX_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "worker/session_state.h"

namespace farhand::internal {

// Carries out one session's SEND entries. A small tensor, or the error that
// stands for one, goes at once on a lasting Push stream; a large one gets a
// Write call. A send holds its tensor until the receiver has answered or the
// call has ended, and a send that fails is reported to the client. Belongs to
// the session's strand.
class Outbox {
 public:
  explicit Outbox(SessionState& session);
  ~Outbox();

  absl::Status AddPeer(const v1::Peer& peer);

  absl::Status Send(HandlePtr tensor, uint64_t peer, uint64_t receive);

  // Sends what this turn has gathered.
  void Flush();

  // Fails the sends to one peer, now and later, or with none given, to all.
  void Fail(std::optional<uint64_t> peer, const absl::Status& error);

 private:
  class Peer;
  class SendTask;

  SessionState& session_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> unflushed_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_OUTBOX_H_
