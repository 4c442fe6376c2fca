#include "worker_cache/grpc/grpc_stream.h"

#include "base/errors.h"
#include "grpcpp/support/proto_buffer_reader.h"
#include "grpcpp/support/proto_buffer_writer.h"

namespace farhand::internal {

grpc::ByteBuffer SerializeMessage(
    const google::protobuf::MessageLite& message) {
  // gRPC's own serializer would allocate 1 MiB for the few bytes before a cord.
  constexpr int kBlockBytes = 16 << 10;
  grpc::ByteBuffer bytes;
  {
    grpc::ProtoBufferWriter writer(&bytes, kBlockBytes,
                                   static_cast<int>(message.ByteSizeLong()));
    if (message.GetCachedSize() > 0) {
      google::protobuf::io::CodedOutputStream output(&writer);
      message.SerializeWithCachedSizes(&output);
    }
  }
  return bytes;
}

absl::Status ParseMessage(grpc::ByteBuffer& bytes,
                          google::protobuf::MessageLite& message) {
  bool parsed = false;
  {
    grpc::ProtoBufferReader reader(&bytes);
    parsed = reader.status().ok() && message.ParseFromZeroCopyStream(&reader);
  }
  bytes.Clear();
  return parsed ? absl::OkStatus()
                : Invalid("a malformed ", message.GetTypeName(), " arrived");
}

void GrpcStream::Open(bool ok) {
  if (ok) {
    StartRead(&incoming_, read_tag_.Arm());
  } else {
    OnRead(false);
  }
  OnWritten(ok);
}

void GrpcStream::LimitBacklog(size_t bytes) {
  MutexLock lock(mu_);
  backlog_limit_ = bytes;
}

void GrpcStream::Write(const grpc::ByteBuffer& bytes) {
  {
    MutexLock lock(mu_);
    if (ending_.has_value() || writes_fail_) return;
    backlog_bytes_ += bytes.Length();
    if (backlog_bytes_ <= backlog_limit_) {
      outgoing_.push_back(bytes);
    } else {
      outgoing_.clear();
      ending_ = absl::ResourceExhaustedError(absl::StrCat(
          "over ", FormatBytes(static_cast<int64_t>(backlog_limit_)),
          " of replies were left unread"));
    }
  }
  Advance();
}

void GrpcStream::End(absl::Status status) {
  {
    MutexLock lock(mu_);
    if (ending_.has_value()) return;
    ending_ = std::move(status);
  }
  ChangeHolds(0, /*read_is_due=*/false);
  Advance();
}

void GrpcStream::Advance() {
  grpc::ByteBuffer bytes;
  std::optional<absl::Status> finish;
  {
    MutexLock lock(mu_);
    if (busy_ || (outgoing_.empty() && !ending_.has_value())) return;
    busy_ = true;
    if (outgoing_.empty()) {
      finish = ending_;
    } else {
      bytes.Swap(&outgoing_.front());
      outgoing_.pop_front();
      backlog_bytes_ -= bytes.Length();
    }
  }
  if (finish.has_value()) {
    StartFinish(*finish, finish_tag_.Arm());
  } else {
    StartWrite(bytes, write_tag_.Arm());
  }
}

std::shared_ptr<void> GrpcStream::NewHold(
    const std::weak_ptr<GrpcStream>& stream, int weight) {
  const auto change = [stream](int by) {
    if (const auto live = stream.lock())
      live->ChangeHolds(by, /*read_is_due=*/false);
  };
  change(weight);
  return std::shared_ptr<void>(
      nullptr, [change, weight](void* /*nothing*/) { change(-weight); });
}

void GrpcStream::ChangeHolds(int change, bool read_is_due) {
  {
    MutexLock lock(mu_);
    holds_ += change;
    read_is_due_ |= read_is_due;
    const bool held = holds_ >= kMostHolds && !ending_.has_value();
    if (held || !std::exchange(read_is_due_, false)) return;
  }
  StartRead(&incoming_, read_tag_.Arm());
}

bool GrpcStream::IsEnding() {
  MutexLock lock(mu_);
  return ending_.has_value();
}

void GrpcStream::OnRead(bool ok) {
  if (ok && !IsEnding()) {
    on_message_(incoming_);
    ChangeHolds(0, /*read_is_due=*/true);
    return;
  }
  OnReadsEnded();
  OnHalfDone();
}

void GrpcStream::OnReadsEnded() {
  End(absl::CancelledError("the other end closed the stream"));
}

void GrpcStream::OnWritten(bool ok) {
  // Destroyed outside the lock, since the messages may hold tensors.
  std::optional<std::deque<grpc::ByteBuffer>> unsent;
  {
    MutexLock lock(mu_);
    busy_ = false;
    if (!ok) {
      // The read is about to fail too, and that ends the stream.
      writes_fail_ = true;
      unsent.emplace().swap(outgoing_);
    }
  }
  unsent.reset();
  Advance();
}

void GrpcStream::OnHalfDone() {
  if (--halves_left_ > 0) return;
  CloseSink(FinalStatus());
  queue_->Unregister(this);
}

void GrpcStream::CloseSink(absl::Status status) {
  on_message_ = nullptr;
  std::exchange(on_close_, nullptr)(std::move(status));
}

}  // namespace farhand::internal
