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

struct NumberInput;

// Identifies a signature: the part of an op that is the same each time the op
// is issued. A signature is sent to the worker once, and later entries name it
// by a number, its slot.
struct SignatureKey {
  SignatureKey(const OpDef& op, uint32_t device, const Attrs& attrs,
               std::string_view origin = "",
               const NumberInput* number = nullptr);

  friend bool operator==(const SignatureKey&, const SignatureKey&) = default;
  template <typename State>
  friend State AbslHashValue(State state, const SignatureKey& key) {
    return State::combine(std::move(state), key.op, key.device, key.attrs);
  }

  const OpDef* op;
  uint32_t device;
  // A serialized v1::Signature with all but the op and the device. In this
  // form, floating-point values compare by their bits.
  std::string attrs;
};

// Packs one op stream's entries into batches, and says when each batch is due
// to be sent. On an idle stream a batch is due at once. While two batches are
// unacknowledged, entries pile up in the next one. So batches grow with the
// load, and no timer is needed.
//
// PyTorch issues ops too slowly for that: each few would get a message, and the
// messages would take the cores from the engine. So after a batch of PyTorch
// ops, the queue rests for a moment. Only further such ops are held back, and
// only until a caller waits. Thread-compatible.
class BatchQueue {
 public:
  // Appends one entry, whose operands are `operands` followed by `more`.
  void Append(v1::EntryKind kind, std::initializer_list<uint64_t> operands,
              absl::Span<const uint64_t> more = {});

  // Appends an entry that takes bytes from RunRequest.torch. Its operands are
  // the size of `instruction`, followed by `more`.
  void AppendTorch(v1::EntryKind kind, std::string_view instruction,
                   std::string_view data, absl::Span<const uint64_t> more);

  // Appends an ASK entry, or several if the question is large.
  void Ask(uint64_t token, v1::Question question);

  // Returns the signature's slot, and first appends a DEFINE entry if it has
  // none. When all slots are taken, they are reused from the start.
  uint64_t Intern(const SignatureKey& key);

  // The worker applies a peer before any entry that is appended after it. It
  // applies a delivery, a lost peer or a goodbye after all the entries that
  // were appended before it.
  void Add(v1::Peer peer);
  void Add(v1::Delivery delivery);
  void Add(v1::LostPeer lost);
  void AddGoodbye();

  // Makes what is queued due now, because a caller is about to wait for it.
  void Seal();

  // Notes that the worker has applied the batches up to `sequence`.
  void Acknowledge(uint64_t sequence);

  bool HasDue() const;
  std::optional<v1::RunRequest> TakeDue();

  // Returns true once for each rest. The caller must then see to it that
  // EndRest() is called soon.
  bool TakeNewRest() { return std::exchange(rest_is_new_, false); }
  void EndRest() { resting_ = false; }

 private:
  void Added(size_t bytes, bool may_rest = false);

  std::deque<v1::RunRequest> sealed_;  // Complete batches, all of them due.
  // The batch that is being filled.
  v1::RunRequest open_;
  size_t open_bytes_ = 0;
  bool open_may_rest_ = true;  // It has nothing but PyTorch ops and releases.
  bool resting_ = false;
  bool rest_is_new_ = false;
  uint64_t sent_ = 0;
  uint64_t acknowledged_ = 0;
  absl::flat_hash_map<SignatureKey, uint64_t> slots_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_BATCH_QUEUE_H_
