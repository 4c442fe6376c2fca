#ifndef FARHAND_WORKER_TRANSFER_OFFERS_H_
#define FARHAND_WORKER_TRANSFER_OFFERS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "proto/worker.pb.h"
#include "worker_cache/bulk/chunks.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Identifies a Write call, and gets its grant and its final status.
using Writer = SinkPtr<v1::WriteResponse>;

// The open Write calls for one receive, at most one for each stripe. Use it on
// the session's strand.
class Offers {
 public:
  Offers() = default;
  // `offer` must name one of at most kMostStripes stripes. `pause` is kept
  // until the grant.
  Offers(Writer writer, const v1::WriteRequest& offer,
         std::shared_ptr<void> pause);

  bool empty() const;
  // Into how many stripes the latest call cuts the tensor.
  uint32_t stripes() const { return calls_.size(); }
  bool IsGranted(const Writer& writer) const;
  bool Has(const Writer& writer) const;

  // Adds later calls, and ends those from which they take over.
  void Add(Offers later);
  void Remove(const Writer& writer);

  // Sends the grant to each call that lacks it.
  void Grant(const ChunkAssembler& so_far);
  // Tells the call that one more chunk is stored, if it has asked for that.
  void Confirm(const Writer& writer) const;
  // Ends and removes all calls.
  void Close(const absl::Status& status);

 private:
  struct Call {
    Writer writer;  // Null if the stripe has no call.
    std::shared_ptr<void> pause;
    bool eager = false;
    bool confirm = false;
    bool granted = false;
  };

  std::vector<Call> calls_;  // By stripe.
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_OFFERS_H_
