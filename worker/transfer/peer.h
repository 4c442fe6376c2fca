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

// One session's calls to another worker. Belongs to the session's strand, and
// calls back on it in a later turn.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  Peer(SessionContext& session, uint32_t slot, std::string name)
      : session_(session), slot_(slot), name_(std::move(name)) {}

  uint32_t slot() const { return slot_; }
  const std::string& name() const { return name_; }

  // Says where it is. The rest require that.
  void Define(const v1::Peer& peer);
  bool defined() const { return defined_; }

  // These two require reachable(). Pushes gather until Flush().
  void Push(v1::Delivery delivery, StatusCallback done);
  Canceller Write(uint64_t receive, ChunkSource bytes, StatusCallback done);
  void Flush();
  bool flushed() const { return next_.deliveries().empty(); }

  // Once it has been given up, sends go through the client without a try of
  // their own, which could take seconds. That lasts until a probe gets through.
  bool reachable() const { return obstacle_.ok(); }
  void GiveUp(const absl::Status& error);
  // Notes that a send went round it, and returns why.
  absl::Status Avoid();
  // Probes, if a send has gone round it since the last tick. Also ends a stream
  // that has fallen idle, as gRPC pings a connection for as long as it has one.
  void Tick();

  // Fails the pushes that it has not answered.
  void Close();

 private:
  void Probe();
  void OpenStream();
  void OnAccepted(uint64_t count);
  void OnStreamEnd(absl::Status status);

  SessionContext& session_;
  const uint32_t slot_;
  const std::string name_;
  bool defined_ = false;
  v1::SessionRef destination_;
  std::shared_ptr<WorkerInterface> worker_;  // Null if it cannot be dialled.
  absl::Status obstacle_;
  bool avoided_ = false;

  SinkPtr<v1::PushRequest> stream_;
  uint64_t stream_number_ = 0;  // News of an earlier one is ignored.
  int idle_ticks_ = 0;
  v1::PushRequest next_;  // Empty between turns.
  size_t next_bytes_ = 0;
  std::deque<StatusCallback> unaccepted_;
  uint64_t accepted_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_PEER_H_
