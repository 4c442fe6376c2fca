// The constants of worker.proto, and conversions that both ends share.

#ifndef FARHAND_PROTO_PROTOCOL_H_
#define FARHAND_PROTO_PROTOCOL_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/errors.h"
#include "proto/worker.pb.h"  // IWYU pragma: export
#include "utf8_validity.h"

namespace farhand::internal {

inline constexpr uint32_t kMinProtocolVersion = 1;
inline constexpr uint32_t kMaxProtocolVersion = 5;
// The first with WRITE entries and Question.stat.
inline constexpr uint32_t kVersionWithWrites = 2;
// The first with the entries for PyTorch.
inline constexpr uint32_t kVersionWithTorch = 3;
// The first with Signature.number.
inline constexpr uint32_t kVersionWithNumbers = 4;
// The first with Write and Read calls for a part of a tensor.
inline constexpr uint32_t kVersionWithStripes = 5;
// The first that reads sharded checkpoints, and some of a tensor's rows.
inline constexpr uint32_t kVersionWithShards = 5;
// The first with PROFILE entries.
inline constexpr uint32_t kVersionWithProfiles = 5;

// A tensor up to this size travels inside the op stream or a peer stream.
inline constexpr int64_t kMaxInlineBytes = 64 << 10;
inline constexpr int kMaxMessageBytes = 2 << 20;
// Of each name in a Hello or a Peer, and of Hello.peer_roots.
inline constexpr size_t kMaxNameBytes = 300;
inline constexpr size_t kMaxRootsBytes = 1 << 20;
// Of a published tensor's name, and of one in a file.
inline constexpr size_t kMaxTensorNameBytes = 4096;
// A Question or an Answer is continued in another once it is about this large.
inline constexpr size_t kPartBytes = 256 << 10;
// Of a whole one.
inline constexpr size_t kMaxQuestionBytes = 64 << 20;
// Of an instruction for PyTorch with its data, and of its result in an Answer.
inline constexpr size_t kMaxInstructionBytes = 1 << 20;
inline constexpr size_t kMaxResultBytes = 512 << 10;
inline constexpr size_t kMaxErrorBytes = 2048;
inline constexpr uint64_t kSignatureSlots = 4096;
// Of a profile, in each process.
inline constexpr size_t kMaxTraceEvents = 500'000;
// The source of a receive that the client fills. Peers count from 1.
inline constexpr uint64_t kClientSlot = 0;
inline constexpr int kEntryKindBits = 8;

// An amount of the op stream's window. See v1::Welcome.
struct Credit {
  static Credit ForOp(size_t inputs) {
    return {1, 8 * static_cast<int64_t>(inputs)};
  }
  static Credit ForReceive(int64_t bytes) {
    return {1, std::min(bytes, kMaxInlineBytes)};
  }
  static Credit ForSend() { return {1, 0}; }
  static Credit ForTorch(size_t bytes) {
    return {1, static_cast<int64_t>(bytes)};
  }

  friend Credit operator+(Credit a, Credit b) {
    return {a.ops + b.ops, a.bytes + b.bytes};
  }
  friend Credit operator-(Credit a, Credit b) {
    return {a.ops - b.ops, a.bytes - b.bytes};
  }
  bool FitsIn(Credit limit) const {
    return ops <= limit.ops && bytes <= limit.bytes;
  }

  int64_t ops = 0;
  int64_t bytes = 0;
};

// What a client may leave unfinished on any worker.
inline constexpr Credit kWindow = {.ops = 16 << 10, .bytes = 16 << 20};

inline constexpr absl::Duration kDefaultLease = absl::Seconds(30);
// Both ends measure silence by counting the ticks of a timer. So a process that
// was itself stopped for a while does not blame the other end.
inline constexpr int kTicksInLease = 16;

// For a tensor that is published or saved.
inline absl::Status CheckTensorName(std::string_view name) {
  if (name.size() > kMaxTensorNameBytes)
    return Invalid("the name ", Quote(name), " is over ", kMaxTensorNameBytes,
                   " bytes long");
  return utf8_range::IsStructurallyValid(name)
             ? absl::OkStatus()
             : Invalid("the name \"", Escape(name), "\" is not UTF-8");
}

inline void EncodeError(const absl::Status& status, v1::Error* error) {
  error->set_code(status.raw_code());
  error->set_mistake(static_cast<uint32_t>(MistakeOf(status)));
  error->set_write_token(WriteTokenOf(status));
  error->set_message(status.message().substr(0, kMaxErrorBytes));
}

// Never OK, whatever the message holds.
inline absl::Status DecodeError(const v1::Error& error) {
  const bool known =
      error.code() >= 1 &&
      error.code() <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  absl::Status status(known ? static_cast<absl::StatusCode>(error.code())
                            : absl::StatusCode::kUnknown,
                      error.message().substr(0, kMaxErrorBytes));
  return WithWriteToken(
      error.write_token(),
      Tagged(static_cast<Mistake>(error.mistake()), std::move(status)));
}

}  // namespace farhand::internal

#endif  // FARHAND_PROTO_PROTOCOL_H_
