#ifndef FARHAND_WORKER_TORCH_ENGINE_PROCESS_H_
#define FARHAND_WORKER_TORCH_ENGINE_PROCESS_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "base/mutex.h"
#include "device/memory_pool.h"
#include "pytorch/wire/pipe.h"
#include "worker/context/worker_context.h"

namespace farhand::internal {

// One run of a PyTorch engine: the child process, the sockets to it, and the
// memory that it has claimed. Nothing that the engine says is trusted.
//
// It has two threads. One starts the process, reads its replies and reaps it.
// The other writes whatever did not fit into the socket at once. So no caller
// ever waits for the engine. Own it through a shared_ptr.
class EngineProcess : public std::enable_shared_from_this<EngineProcess> {
 public:
  // All are called on the reading thread.
  struct Listener {
    // Once for each Send(), in order, until the process ends.
    std::function<void(absl::StatusOr<std::string> result)> on_reply;
    // For the spans of a profile. They belong to the next reply.
    std::function<void(std::vector<pytorch::Span> spans)> on_spans;
    // Whether the session has unfinished tasks from before the engine's present
    // work. They may yet free memory. It may block for a moment.
    std::function<bool()> is_behind_other_work;
    // Last, once the process is gone and its memory is free. From then on this
    // object does not use the worker.
    std::function<void(std::string cause)> on_exit;
  };

  static absl::StatusOr<std::shared_ptr<EngineProcess>> Start(
      const WorkerContext& worker, Listener listener);
  ~EngineProcess();

  // `requests` must end with their only kReport. With a `destination`, the
  // result goes there, and must fill it. Call from one thread at a time.
  void Send(absl::Cord requests, BufferPtr destination)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Leads to on_exit(), whatever the engine is doing. Thread-safe.
  void Kill() const;

  // For status reports. Thread-safe.
  pid_t pid() const { return pid_; }
  int64_t bytes_held() const { return bytes_held_; }

 private:
  // The two ends of a socket pair.
  struct Sockets {
    int ours = -1;
    int engines = -1;
  };

  EngineProcess(const WorkerContext& worker, Listener listener)
      : worker_(worker), listener_(std::move(listener)) {}

  // ---- The reading thread ----

  void Run();
  absl::Status Spawn();
  // Returns false at the end of the stream, or if it makes no sense.
  bool HandleReply();
  bool HandleResult(const pytorch::Reply& reply) ABSL_LOCKS_EXCLUDED(mu_);
  bool HandleClaim(const pytorch::Reply& reply);
  bool HandleSpans(const pytorch::Reply& reply) const;
  bool ResizeOnceEarlierWorkAllows(Reservation& claim, int64_t bytes) const;
  bool Read(void* data, size_t size) const;
  // Ends the process, and says why it ended.
  std::string Reap() const;

  // ---- The writing thread ----

  void WriteBacklog() ABSL_LOCKS_EXCLUDED(mu_);
  // Sends `bytes`, and leaves in it what the socket did not take.
  void Write(absl::Cord& bytes, int flags) const;

  const WorkerContext& worker_;
  const Listener listener_;
  Sockets stream_;
  Sockets grants_;
  Sockets last_words_;
  std::atomic<pid_t> pid_ = 0;
  std::atomic<int64_t> bytes_held_ = 0;
  // By device. Only the reading thread uses it.
  std::vector<std::optional<Reservation>> claims_;

  Mutex mu_;
  CondVar backlog_changed_;
  std::deque<BufferPtr> destinations_ ABSL_GUARDED_BY(mu_);  // One a Send().
  std::deque<absl::Cord> backlog_ ABSL_GUARDED_BY(mu_);
  bool writer_is_busy_ ABSL_GUARDED_BY(mu_) = false;
  bool ended_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TORCH_ENGINE_PROCESS_H_
