#ifndef FARHAND_TESTS_SUPPORT_PLAIN_CALL_H_
#define FARHAND_TESTS_SUPPORT_PLAIN_CALL_H_

#include <memory>
#include <string>

#include "grpcpp/channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "tests/support/matchers.h"
#include "worker_cache/grpc/grpc_settings.h"

namespace farhand::internal {

// A call as any gRPC client would make it: one request, then it closes its
// half.
class PlainCall {
 public:
  PlainCall(const std::string& address, const std::string& method,
            const std::string& request) {
    context_.set_deadline(absl::ToChronoTime(Soon()));
    channel_ = NewChannel(*Address::Parse(address));
    stream_ =
        grpc::GenericStub(channel_).PrepareCall(&context_, method, &queue_);
    stream_->StartCall(this);
    Await();
    const grpc::Slice bytes(request);
    stream_->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, this);
    Await();
  }

  ~PlainCall() { context_.TryCancel(); }

  // OutOfRange if the call has ended well.
  absl::StatusOr<std::string> Next() {
    grpc::ByteBuffer response;
    stream_->Read(&response, this);
    if (grpc::Slice bytes; Await() && response.DumpToSingleSlice(&bytes).ok())
      return std::string(bytes.begin(), bytes.end());
    grpc::Status status;
    stream_->Finish(&status, this);
    Await();
    return absl::Status(status.ok() ? Code::kOutOfRange
                                    : static_cast<Code>(status.error_code()),
                        status.error_message());
  }

 private:
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  std::shared_ptr<grpc::Channel> channel_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_PLAIN_CALL_H_
