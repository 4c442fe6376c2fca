#ifndef FARHAND_WORKER_TRANSFER_PEER_H_
#define FARHAND_WORKER_TRANSFER_PEER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "worker/context/session_context.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {

// One session's calls to another worker: a lasting Push stream for small
// tensors, and Write calls for each large one. Use it on the session's strand.
// Its callbacks run on the strand too, in a later turn.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  Peer(SessionContext& session, uint32_t slot, std::string name)
      : session_(session), slot_(slot), name_(std::move(name)) {}

  uint32_t slot() const { return slot_; }
  const std::string& name() const { return name_; }

  // Sets the peer's address and session. A peer can be introduced before those
  // are known, and nothing can be sent to it until they are.
  void Define(const v1::Peer& peer);
  bool defined() const { return defined_; }

  // Push() and Write() require defined() and reachable(). Pushes gather into
  // one message until Flush().
  void Push(v1::Delivery delivery, StatusCallback done);
  Canceller Write(uint64_t receive, const Route& route, ChunkSource bytes,
                  StatusCallback done);
  Route RouteFor(int64_t size) const { return Route::For(size, gauge_); }
  void Flush();
  bool flushed() const { return next_.deliveries().empty(); }

  // After GiveUp() with an error that is about the peer rather than one tensor,
  // the peer is unreachable until a probe gets through. Meanwhile sends go
  // through the client without a direct attempt, which could take seconds.
  bool reachable() const { return obstacle_.ok(); }
  void GiveUp(const absl::Status& error);
  // Notes that a send is going through the client instead. Returns the reason
  // that the peer is unreachable, or OK if it is not.
  absl::Status Avoid();
  // Call kTicksInLease times in each lease. Probes an unreachable peer if
  // Avoid() was called since the last tick. Also ends a Push stream that has
  // fallen idle, because gRPC pings a connection for as long as it has a call.
  void Tick();

  // Cancels the Push stream, which fails the pushes that the peer has not
  // accepted.
  void Close();

 private:
  // A probe is an empty push. Any answer makes the peer reachable again.
  void Probe();
  void OpenStream();
  void OnAccepted(uint64_t count);
  void OnStreamEnd(absl::Status status);

  SessionContext& session_;
  const uint32_t slot_;
  const std::string name_;
  bool defined_ = false;
  v1::SessionRef destination_;
  std::shared_ptr<LinkGauge> gauge_;
  std::shared_ptr<WorkerInterface> worker_;  // Null if the address is invalid.
  // Why the peer is unreachable, or OK.
  absl::Status obstacle_;
  bool avoided_ = false;

  SinkPtr<v1::PushRequest> stream_;
  // Events from a stream with a lower number are ignored.
  uint64_t stream_number_ = 0;
  int idle_ticks_ = 0;
  v1::PushRequest next_;  // Empty between turns.
  size_t next_bytes_ = 0;
  // The callbacks of the pushes that the peer has yet to accept, oldest first.
  std::deque<StatusCallback> unaccepted_;
  uint64_t accepted_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_PEER_H_
