// The code that the caller's and the server's end of a gRPC stream share.

#ifndef FARHAND_WORKER_CACHE_GRPC_GRPC_STREAM_H_
#define FARHAND_WORKER_CACHE_GRPC_GRPC_STREAM_H_

#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/mutex.h"
#include "google/protobuf/message_lite.h"
#include "grpcpp/support/byte_buffer.h"
#include "worker_cache/calls/sink.h"
#include "worker_cache/grpc/polled_queue.h"

namespace farhand::internal {

// Convert between messages and gRPC's buffers. In both directions, a cord field
// shares its bytes with the buffer instead of copying them.
grpc::ByteBuffer SerializeMessage(const google::protobuf::MessageLite& message);
absl::Status ParseMessage(grpc::ByteBuffer& bytes,
                          google::protobuf::MessageLite& message);

// Drives one end of a stream: keeps a read outstanding, queues writes, since
// gRPC takes one at a time, and finishes once. Thread-safe.
//
//   starting -> open -> ending (writes drain) -> finishing -> done
//
// Every failure takes the same path through these states. The PolledQueue owns
// the stream until it is done.
class GrpcStream : public PolledQueue::Activity {
 public:
  // Sends what arrives to `sink`. Call once, before anything can arrive.
  template <typename Message>
  void DeliverTo(SinkPtr<Message> sink) {
    on_close_ = [sink](absl::Status status) { sink->Close(std::move(status)); };
    on_message_ = [this, sink = std::move(sink)](grpc::ByteBuffer& bytes) {
      Message message;
      if (absl::Status parsed = ParseMessage(bytes, message); !parsed.ok()) {
        Close(std::move(parsed));
      } else {
        sink->Send(std::move(message));
      }
    };
  }

  // Returns the sink for outgoing messages. The sink may outlive the stream.
  template <typename Message>
  static SinkPtr<Message> SinkFor(const std::weak_ptr<GrpcStream>& stream) {
    struct Outgoing final : Sink<Message> {
      void Send(Message message) override {
        if (const auto live = stream.lock())
          live->Write(SerializeMessage(message));
      }
      void Close(absl::Status status) override {
        if (const auto live = stream.lock()) live->Close(std::move(status));
      }
      std::shared_ptr<void> HoldReads() override { return NewHold(stream, 1); }
      std::shared_ptr<void> PauseReads() override {
        return NewHold(stream, kMostHolds);
      }

      std::weak_ptr<GrpcStream> stream;
    };
    auto sink = std::make_shared<Outgoing>();
    sink->stream = stream;
    return sink;
  }

  // Ends the call if more than `bytes` of outgoing messages pile up because the
  // other end does not read them. Messages that own their bytes need this
  // limit. Chunks do not, since they only borrow.
  void LimitBacklog(size_t bytes) ABSL_LOCKS_EXCLUDED(mu_);

 protected:
  explicit GrpcStream(std::shared_ptr<PolledQueue> queue)
      : queue_(std::move(queue)) {}

  PolledQueue& queue() const { return *queue_; }

  // Call on the queue's thread once the call has started, or failed to.
  void Open(bool ok) ABSL_LOCKS_EXCLUDED(mu_);

  // Finishes the call once the queued writes have gone out. If called again,
  // the first status counts.
  void End(absl::Status status) ABSL_LOCKS_EXCLUDED(mu_);

  // Closes the sink given to DeliverTo(), and lets go of it.
  void CloseSink(absl::Status status);

  // Called when the other end has closed its half, or the call has broken.
  virtual void OnReadsEnded();

  // What Sink::Close() means at this end.
  virtual void Close(absl::Status status) = 0;
  virtual void StartRead(grpc::ByteBuffer* bytes, void* tag) = 0;
  virtual void StartWrite(const grpc::ByteBuffer& bytes, void* tag) = 0;
  virtual void StartFinish(const absl::Status& status, void* tag) = 0;
  // The status for the sink given to DeliverTo(), once the call has finished.
  virtual absl::Status FinalStatus() = 0;

 private:
  static constexpr int kMostHolds = 8;

  void Write(const grpc::ByteBuffer& bytes) ABSL_LOCKS_EXCLUDED(mu_);
  // Starts the next write, or else the finish after End(). Does nothing while
  // `busy_` is set.
  void Advance() ABSL_LOCKS_EXCLUDED(mu_);
  static std::shared_ptr<void> NewHold(const std::weak_ptr<GrpcStream>& stream,
                                       int weight);
  // Adds `change` to the number of holds (see Sink::HoldReads()). Then starts
  // the next read, if one is due and there are not too many holds. Holds do not
  // delay the end of the call.
  void ChangeHolds(int change, bool read_is_due) ABSL_LOCKS_EXCLUDED(mu_);
  bool IsEnding() ABSL_LOCKS_EXCLUDED(mu_);

  void OnRead(bool ok);
  void OnWritten(bool ok) ABSL_LOCKS_EXCLUDED(mu_);
  void OnHalfDone();

  const std::shared_ptr<PolledQueue> queue_;
  QueueTag read_tag_{[this](bool ok) { OnRead(ok); }};
  QueueTag write_tag_{[this](bool ok) { OnWritten(ok); }};
  QueueTag finish_tag_{[this](bool /*ok*/) { OnHalfDone(); }};

  // Only the queue's thread uses this group of members.
  absl::AnyInvocable<void(grpc::ByteBuffer&)> on_message_;
  absl::AnyInvocable<void(absl::Status)> on_close_;
  grpc::ByteBuffer incoming_;
  // The stream is done once both its reads and its finish have ended.
  int halves_left_ = 2;

  Mutex mu_;
  std::deque<grpc::ByteBuffer> outgoing_ ABSL_GUARDED_BY(mu_);
  size_t backlog_bytes_ ABSL_GUARDED_BY(mu_) = 0;
  size_t backlog_limit_ ABSL_GUARDED_BY(mu_) = SIZE_MAX;
  int holds_ ABSL_GUARDED_BY(mu_) = 0;
  bool read_is_due_ ABSL_GUARDED_BY(mu_) = false;
  // Set while the call is starting, or a write or the finish is under way. It
  // stays set after the finish.
  bool busy_ ABSL_GUARDED_BY(mu_) = true;
  bool writes_fail_ ABSL_GUARDED_BY(mu_) = false;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_GRPC_STREAM_H_
