#ifndef FARHAND_CLIENT_RELAY_H_
#define FARHAND_CLIENT_RELAY_H_

#include <cstdint>
#include <deque>
#include <memory>

#include "base/strand.h"
#include "worker_cache/chunks.h"
#include "worker_cache/retry.h"
#include "worker_cache/worker_interface.h"

namespace farhand::internal {

// A session on a worker, for calls beside its op stream.
struct Endpoint {
  std::shared_ptr<WorkerInterface> calls;
  v1::SessionRef session;
};

// Pipes large tensors between workers that cannot reach each other, from a Read
// into a Write. Reading starts once the Write has its grant and keeps pace with
// it, and only a few read at once, so the client holds little of them.
// Thread-safe; own it through a shared_ptr.
class Relays : public std::enable_shared_from_this<Relays> {
 public:
  explicit Relays(const std::shared_ptr<ThreadPool>& callbacks)
      : strand_(std::make_shared<Strand>(callbacks)) {}

  // Each attempt takes up where the receiver says that the last one stopped.
  Attempt NewAttempt(Endpoint from, Endpoint to, uint64_t receive);

 private:
  struct Pipe;

  Canceller Enqueue(std::shared_ptr<Pipe> pipe);
  // These run on the strand.
  void StartWaiting();
  void Start(const std::shared_ptr<Pipe>& pipe);

  // Sends `chunk` on, and lets go of `hold` once the network has taken it.
  void Forward(const v1::Chunk& chunk, std::shared_ptr<void> hold,
               ChunkTarget& target);

  const std::shared_ptr<Strand> strand_;
  // On the strand.
  std::deque<std::shared_ptr<Pipe>> waiting_;
  int room_ = 2;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_RELAY_H_
