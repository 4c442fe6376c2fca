#ifndef FARHAND_REMOTE_MGR_HANDLE_ID_H_
#define FARHAND_REMOTE_MGR_HANDLE_ID_H_

#include <compare>
#include <cstdint>
#include <utility>

#include "absl/strings/str_format.h"

namespace farhand::internal {

// Names one immutable value in a session: an output of an op. The client mints
// it, so an op can be issued before its inputs exist, and never reuses it.
class HandleId {
 public:
  static constexpr int kOutputBits = 8;
  static constexpr uint64_t kMaxOp = (uint64_t{1} << (64 - kOutputBits)) - 1;

  explicit constexpr HandleId(uint64_t op, uint8_t output = 0)
      : word_(op << kOutputBits | output) {}

  // As on the wire.
  static constexpr HandleId FromWord(uint64_t word) {
    return HandleId(word >> kOutputBits, static_cast<uint8_t>(word));
  }
  constexpr uint64_t word() const { return word_; }

  constexpr uint64_t op() const { return word_ >> kOutputBits; }
  constexpr int output() const { return static_cast<uint8_t>(word_); }

  friend auto operator<=>(HandleId, HandleId) = default;

  template <typename State>
  friend State AbslHashValue(State state, HandleId id) {
    return State::combine(std::move(state), id.word_);
  }

  template <typename Sink>
  friend void AbslStringify(Sink& sink, HandleId id) {
    absl::Format(&sink, "%d:%d", id.op(), id.output());
  }

 private:
  uint64_t word_;
};

}  // namespace farhand::internal

#endif  // FARHAND_REMOTE_MGR_HANDLE_ID_H_
