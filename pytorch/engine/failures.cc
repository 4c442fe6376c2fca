#include "pytorch/engine/failures.h"

#include <c10/util/Exception.h>

#include <new>
#include <utility>

namespace farhand::pytorch {
namespace {

// gRPC's status codes, and the values of v1::Error::mistake.
constexpr uint32_t kUnknown = 2;
constexpr uint32_t kInvalidArgument = 3;
constexpr uint32_t kResourceExhausted = 8;
constexpr uint32_t kOutOfRange = 11;
constexpr uint32_t kUnimplemented = 12;
constexpr uint32_t kTypeMistake = 1;
constexpr uint32_t kLinearAlgebraMistake = 4;

// A token that an engine makes has the top bit set, then Failure::last_storage,
// and then random bits. Ids rise across all of a session's workers, so another
// engine can tell by it which of its own storages are older than the error.
constexpr uint64_t kEnginesToken = uint64_t{1} << 63;
constexpr int kRandomBits = 20;

template <typename Error>
bool Is(const std::exception& error) {
  return dynamic_cast<const Error*>(&error) != nullptr;
}

ErrorHeader Classify(const std::exception& error) {
  if (Is<c10::IndexError>(error)) return {kOutOfRange};
  if (Is<c10::ValueError>(error)) return {kInvalidArgument};
  if (Is<c10::TypeError>(error)) return {kInvalidArgument, kTypeMistake};
  if (Is<c10::LinAlgError>(error))
    return {kInvalidArgument, kLinearAlgebraMistake};
  if (Is<c10::NotImplementedError>(error)) return {kUnimplemented};
  if (Is<c10::OutOfMemoryError>(error) || Is<std::bad_alloc>(error))
    return {kResourceExhausted};
  return {kUnknown};
}

bool IsUnseen(const FailurePtr& failure) {
  return failure != nullptr && !failure->seen;
}

}  // namespace

std::string MessageOf(const std::exception& error) {
  if (Is<std::bad_alloc>(error)) return "out of memory";
  const auto* const known = dynamic_cast<const c10::Error*>(&error);
  return known != nullptr ? known->what_without_backtrace() : error.what();
}

FailurePtr Failures::FromException(const std::exception& error,
                                   std::string_view context) {
  return Register({Classify(error), c10::str(context, ": ", MessageOf(error)),
                   last_storage_});
}

FailurePtr Failures::FromPeer(std::string_view bytes) {
  ErrorHeader header = {};
  bytes.remove_prefix(
      bytes.copy(reinterpret_cast<char*>(&header), sizeof(header)));
  const uint64_t last_storage =
      (header.token & kEnginesToken) != 0
          ? (header.token ^ kEnginesToken) >> kRandomBits
          : last_storage_;
  return Register({header, std::string(bytes), last_storage});
}

FailurePtr Failures::Inherit(const FailurePtr& failure) {
  if (!failure->seen) return failure;
  return Register({failure->header, failure->message, failure->last_storage});
}

void Failures::NoteUnreported(const FailurePtr& failure, bool has_outputs) {
  if (!IsUnseen(oldest_)) oldest_ = failure;
  if (!has_outputs && !IsUnseen(orphan_)) orphan_ = failure;
}

void Failures::ThrowIfAnyUnseen() const {
  if (IsUnseen(oldest_)) throw Inherited{oldest_};
  ThrowIfOrphanUnseen();
}

void Failures::ThrowIfOrphanUnseen() const {
  if (IsUnseen(orphan_)) throw Inherited{orphan_};
}

void Failures::Forget(uint64_t token) {
  const auto [first, last] = by_token_.equal_range(token);
  for (auto entry = first; entry != last; ++entry) {
    if (const FailurePtr failure = entry->second.lock()) failure->seen = true;
  }
  by_token_.erase(first, last);
}

FailurePtr Failures::Register(Failure failure) {
  if (by_token_.size() >= prune_at_) {
    std::erase_if(by_token_,
                  [](const auto& entry) { return entry.second.expired(); });
    prune_at_ = 2 * by_token_.size() + 64;
  }
  if (failure.header.token == 0) {
    failure.header.token = kEnginesToken | failure.last_storage << kRandomBits |
                           tokens_() % (1 << kRandomBits);
  }
  auto shared = std::make_shared<Failure>(std::move(failure));
  by_token_.emplace(shared->header.token, shared);
  return shared;
}

}  // namespace farhand::pytorch
