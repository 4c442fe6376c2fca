#ifndef FARHAND_CLIENT_STREAM_RELAY_H_
#define FARHAND_CLIENT_STREAM_RELAY_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>

#include "base/strand.h"
#include "client/stream/dispatcher.h"
#include "worker_cache/bulk/chunks.h"
#include "worker_cache/transport/retry.h"

namespace farhand::internal {

// Carries tensors through the client when one worker cannot reach another.
//
// A small tensor comes with the source's report of the failure. A large one is
// piped from a Read on the source into a Write on the receiver. The Read starts
// only once the receiver has set memory aside, it keeps pace with the Write,
// and only two pipes run at once, so the client holds little of any tensor.
//
// Thread-safe; own it through a shared_ptr.
class Relays : public std::enable_shared_from_this<Relays> {
 public:
  explicit Relays(const std::shared_ptr<ThreadPool>& callbacks)
      : strand_(std::make_shared<Strand>(callbacks)) {}

  // Takes over a send that the worker of `from` has given up. Does not block.
  // Call outside any Transaction.
  void Relay(Dispatcher& dispatcher, const LinkPtr& from,
             v1::SendFailure failure);

  // Logs the session's first warning about a relay, and drops the later ones.
  void WarnOnce(std::string_view warning);

 private:
  struct Pipe;

  // Each attempt takes up where the receiver says that the last one stopped.
  Attempt NewAttempt(Endpoint from, Endpoint to, uint64_t receive);
  Canceller Enqueue(std::shared_ptr<Pipe> pipe);
  // These two run on the strand.
  void StartWaiting();
  void Start(const std::shared_ptr<Pipe>& pipe);

  // Sends `chunk` on, and lets go of `hold` once the network has taken it.
  void Forward(const v1::Chunk& chunk, std::shared_ptr<void> hold,
               ChunkTarget& target);

  const std::shared_ptr<Strand> strand_;
  std::atomic<bool> warned_ = false;
  // Only the strand uses these two.
  std::deque<std::shared_ptr<Pipe>> waiting_;
  int room_ = 2;  // How many more pipes may start.
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_RELAY_H_
