// What a worker and its PyTorch engine say to each other. Both come from one
// release and run on one host, so the structs travel as they lie in memory.
//
// The worker sends requests, and the engine carries them out in order. Only
// kReport gets a reply. The engine also sends claims for memory, and the spans
// of a profile, unasked.

#ifndef FARHAND_PYTORCH_WIRE_PIPE_H_
#define FARHAND_PYTORCH_WIRE_PIPE_H_

#include <array>
#include <cstdint>

namespace farhand::pytorch {

// The engine's file descriptors. engine.py repeats the first and the last.
inline constexpr int kStreamFd = 3;  // Requests one way, replies the other.
// Grants, which must not queue behind requests, since an op is waiting.
inline constexpr int kGrantFd = 4;
// Text that says why the engine is about to end.
inline constexpr int kLastWordsFd = 5;

struct Request {
  enum class Kind : uint32_t {
    // Storage `id` has `size` bytes on `device`. They are not allocated yet.
    kDeclare,
    // Storage `id` is no longer needed.
    kRelease,
    // An instruction of `size` bytes follows, and then `data_size` bytes of its
    // data.
    kInstruction,
    // The same, but the data is an ErrorHeader and its text: the tensor that
    // was to be the data has failed.
    kInstructionWithoutData,
    // Asks for a reply. If `size` is not 0, the reply is to carry the result of
    // the instruction just before.
    kReport,
    // An ErrorHeader and its text follow, of `size` bytes in all. They say why
    // the storages of an earlier engine are gone.
    kEarlierLoss,
    // `size` bytes of text follow, by which errors are to name `device`.
    kLabel,
    // The engine is to time its instructions from now on. If `id` is not 0, the
    // worker started the engine for them at that time, which is a span too.
    kStartTiming,
    // The engine is to stop that, and to send the spans that it still has.
    kStopTiming,
  };

  Kind kind;
  uint32_t device = 0;
  uint64_t id = 0;
  uint64_t size = 0;
  uint64_t data_size = 0;
};

struct Reply {
  enum class Kind : uint32_t {
    // Answers kReport. A result of `size` bytes follows.
    kDone,
    // Answers kReport. An ErrorHeader and its text follow, of `size` bytes in
    // all.
    kFailed,
    // The engine wants to hold `size` bytes in all on `device`, and waits for a
    // Grant.
    kClaim,
    // The same, but an op will fail without it.
    kLastClaim,
    // The engine holds `size` bytes in all on `device`.
    kHolding,
    // `size` Spans follow, at most kMostSpansInAReply.
    kSpans,
  };

  Kind kind;
  uint32_t device = 0;
  uint64_t size = 0;
  uint64_t ops = 0;  // That have succeeded since the last answer to kReport.
};

// When an instruction ran, in nanoseconds by std::chrono::steady_clock.
struct Span {
  int64_t start;
  int64_t end;
  uint32_t device;
  uint32_t failed;            // 0 or 1.
  std::array<char, 88> name;  // Padded with zeros.
};

inline constexpr uint64_t kMostSpansInAReply = 512;

struct Grant {
  uint64_t granted;  // 0 or 1.
  // Of the whole device, with arrays and other sessions.
  int64_t in_use;
  int64_t limit;
};

// The fields of v1::Error, other than its message.
struct ErrorHeader {
  uint32_t code;
  uint32_t mistake;
  uint64_t token;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_WIRE_PIPE_H_
