#ifndef FARHAND_PYTORCH_ENGINE_FAILURES_H_
#define FARHAND_PYTORCH_ENGINE_FAILURES_H_

#include <cstdint>
#include <exception>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <unordered_map>

#include "pytorch/wire/pipe.h"

namespace farhand::pytorch {

// An error, as a value that the storages which it affects share.
struct Failure {
  ErrorHeader header;
  std::string message;
  // Storages with a higher id were made after the error. Had the program been
  // local, the exception would have kept it from making them.
  uint64_t last_storage = 0;
  bool seen = false;  // By the program; see Opcode::kForget.
};
using FailurePtr = std::shared_ptr<Failure>;

// Thrown by an instruction whose input has failed.
struct Inherited {
  FailurePtr failure;
};

// Gives each failure its token, and knows which the program has yet to see.
class Failures {
 public:
  // Call for each storage that is declared.
  void NoteStorage(uint64_t id) { last_storage_ = id; }

  // `context` says what failed, and where.
  FailurePtr FromException(const std::exception& error,
                           std::string_view context);
  // For an error from elsewhere: an ErrorHeader and its text.
  FailurePtr FromPeer(std::string_view bytes);

  // What an instruction fails with if its input has `failure`. If the program
  // has seen that already, this is a copy that it has not.
  FailurePtr Inherit(const FailurePtr& failure);

  // Notes that an instruction has failed, and nobody was waiting for it. Unless
  // it `has_outputs` to carry the error, the next read will.
  void NoteUnreported(const FailurePtr& failure, bool has_outputs);
  // Each of these throws Inherited if there is such a failure.
  void ThrowIfAnyUnseen() const;
  void ThrowIfOrphanUnseen() const;

  void Forget(uint64_t token);

 private:
  FailurePtr Register(Failure failure);

  std::mt19937_64 tokens_{std::random_device()()};
  uint64_t last_storage_ = 0;
  std::unordered_multimap<uint64_t, std::weak_ptr<Failure>> by_token_;
  size_t prune_at_ = 64;
  FailurePtr oldest_;
  FailurePtr orphan_;
};

// What an exception says, without a C++ stack trace.
std::string MessageOf(const std::exception& error);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_FAILURES_H_
