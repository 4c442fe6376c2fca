#ifndef FARHAND_CLIENT_STREAM_BATCH_QUEUE_H_
#define FARHAND_CLIENT_STREAM_BATCH_QUEUE_H_

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "ops/op_def.h"
#include "proto/protocol.h"

namespace farhand::internal {

// All that is the same each time an op is issued.
struct SignatureKey {
  SignatureKey(const OpDef& op, uint32_t device, const Attrs& attrs,
               std::string_view origin = "");

  friend bool operator==(const SignatureKey&, const SignatureKey&) = default;
  template <typename State>
  friend State AbslHashValue(State state, const SignatureKey& key) {
    return State::combine(std::move(state), key.op, key.device, key.attrs);
  }

  const OpDef* op;
  uint32_t device;
  // A v1::Signature with only these and the origin, which compares by bits.
  std::string attrs;
};

// Packs one op stream's entries into batches, and says when each is due. An
// idle stream sends at once; while two batches are unacknowledged, entries pile
// up in the next. So batches grow with the load, and no timer is needed.
// Thread-compatible.
class BatchQueue {
 public:
  void Append(v1::EntryKind kind, std::initializer_list<uint64_t> operands,
              absl::Span<const uint64_t> more = {});

  // An ASK entry, or several if the question is large.
  void Ask(uint64_t token, v1::Question question);

  // The signature's slot, defined first if need be. When all slots are taken,
  // they are dealt again from the start.
  uint64_t Intern(const SignatureKey& key);

  // Each is applied after the entries appended so far, but for a peer, which is
  // applied before those that follow.
  void Add(v1::Peer peer);
  void Add(v1::Delivery delivery);
  void Add(v1::LostPeer lost);
  void AddGoodbye();

  // Makes what is queued due now, because a caller is about to wait for it.
  void Flush();

  void Acknowledge(uint64_t sequence);

  bool HasDue() const;
  std::optional<v1::RunRequest> TakeDue();

 private:
  void Added(size_t bytes);

  std::deque<v1::RunRequest> sealed_;  // Due.
  v1::RunRequest open_;
  size_t open_bytes_ = 0;
  uint64_t sent_ = 0;
  uint64_t acknowledged_ = 0;
  absl::flat_hash_map<SignatureKey, uint64_t> slots_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_BATCH_QUEUE_H_
