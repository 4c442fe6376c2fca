#include "python/native/exceptions.h"

#include "absl/strings/match.h"
#include "base/errors.h"

namespace farhand::internal::python {
namespace {

ExceptionClass Own(const char* name) { return {"farhand._errors", name}; }
ExceptionClass Builtin(const char* name) { return {"builtins", name}; }

ExceptionClass ForInvalidArgument(Mistake mistake) {
  switch (mistake) {
    case Mistake::kValue:
      break;
    case Mistake::kType:
      return Builtin("TypeError");
    case Mistake::kAxis:
      return {"numpy.exceptions", "AxisError"};
    case Mistake::kOverflow:
      return Builtin("OverflowError");
    case Mistake::kLinearAlgebra:
      return {"numpy.linalg", "LinAlgError"};
    case Mistake::kFile:
      return Own("BadFile");
  }
  return Builtin("ValueError");
}

}  // namespace

ExceptionClass ExceptionFor(const absl::Status& status) {
  const Mistake mistake = MistakeOf(status);
  if (absl::IsInvalidArgument(status)) return ForInvalidArgument(mistake);
  if (absl::IsNotFound(status)) return Own("NotFound");
  // Limits on handles and sessions have this code too.
  if (absl::IsResourceExhausted(status) &&
      absl::StrContains(status.message(), "out of memory"))
    return Own("OutOfMemory");
  // The code of a file's error stands for an errno, and says nothing about the
  // worker or a timeout.
  if (mistake == Mistake::kFile) {
    return Own(absl::IsDataLoss(status) || absl::IsPermissionDenied(status)
                   ? "BadFile"
                   : "Error");
  }
  if (absl::IsDeadlineExceeded(status)) return Builtin("TimeoutError");
  if (absl::IsOutOfRange(status)) return Builtin("IndexError");
  if (absl::IsUnauthenticated(status)) return Own("Unauthenticated");
  return Own(absl::IsUnavailable(status) ? "Unavailable" : "Error");
}

}  // namespace farhand::internal::python
