#ifndef FARHAND_WORKER_TRANSFER_INBOX_H_
#define FARHAND_WORKER_TRANSFER_INBOX_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "worker/context/session_context.h"
#include "worker/transfer/offers.h"
#include "worker/transfer/peer_directory.h"

namespace farhand::internal {

// The receiving end of one session's uploads and transfers. Use it on the
// session's strand.
//
// A "receive" is a RECEIVE entry, and is identified by its op id. Its data
// comes separately, from the client or a peer. Data that comes before the entry
// is "parked" until then. A small tensor comes whole, as a v1::Delivery. A
// large one comes through a Write call for each of its stripes: the sender
// makes an "offer", the inbox reserves memory and answers with a "grant", and
// then the chunks follow.
//
//   expected -> data or an offer has come -> has memory
//            -> [granted -> filling] -> concluded
//
// An error concludes a receive from any state, and the first conclusion wins.
class Inbox {
 public:
  // Who sent the data, for the worker's byte counters. Data that the client
  // relays from a peer counts as the client's.
  enum class Origin : uint8_t { kClient, kPeer };

  Inbox(SessionContext& session, const PeerDirectory& peers)
      : session_(session), peers_(peers) {}

  // Carries out a RECEIVE entry, and adds its handle to the table. `source` is
  // the sending peer's slot, or kClientSlot. If `spec` or `device` is bad, the
  // handle is a failed one.
  absl::Status Expect(uint64_t receive, uint64_t source, uint64_t device,
                      absl::StatusOr<TensorSpec> spec);

  // Notes that the op stream has been applied up to `op_id`. From now on, data
  // for a receive up to that id that is not expected is stale, and is dropped
  // instead of parked.
  void Reached(uint64_t op_id);

  // Takes a small tensor, or the error that stands for one. Fails if that would
  // park more data than the client's window allows.
  absl::Status Deliver(v1::Delivery delivery, Origin origin);

  // The steps of a Write call. `pause` is kept until the grant.
  void Offer(uint64_t receive, const Writer& writer,
             const v1::WriteRequest& offer, std::shared_ptr<void> pause);
  void AddChunk(uint64_t receive, const Writer& writer, const v1::Chunk& chunk);
  // Call when a Write call has ended. An unfinished receive keeps the chunks
  // that it has, so that another Write can finish it.
  void Withdraw(uint64_t receive, const Writer& writer);

  // Fails the receives that still need data from the slot `source`. With no
  // `source`, fails all receives.
  void Fail(std::optional<uint64_t> source, const absl::Status& error);

 private:
  class ReceiveTask;

  // What has come for a receive: a small tensor or an error (`content`), or
  // Write calls (`offers`).
  struct Arrival {
    int64_t bytes() const;

    std::optional<absl::StatusOr<std::string>> content;
    Offers offers;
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
  // Early arrivals, by receive. The window bounds them, because the client
  // counts a receive against its window before it issues the matching send.
  std::map<uint64_t, Arrival> parked_;
  int64_t parked_bytes_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_INBOX_H_
