#include "python/native/storage.h"

#include <utility>

#include "base/errors.h"
#include "python/native/host.h"

namespace farhand::internal::python {
namespace {

uint64_t NewWriteToken() {
  static uint64_t last = 0;
  return ++last;
}

}  // namespace

Storage::Storage(Tensor value)
    : value_(std::move(value)), token_(NewWriteToken()) {}

Storage::~Storage() { RaisedWriteTokens().erase(token_); }

Tensor Storage::Read() {
  RecoverIfReported();
  return refusal_.ok() ? value_ : binding::FailedLike(value_, refusal_);
}

void Storage::RecoverIfReported() {
  while (RaisedWriteTokens().contains(token_)) {
    // A reshape to its own shape only hands the kept value on. If even that
    // fails, the array is lost for a reason of its own.
    const std::optional<absl::Status> issued =
        TryIssue("reshape", {}, {{"shape", value_.shape()}},
                 /*forgets_refusal=*/true);
    if (!issued.has_value()) continue;
    if (absl::IsResourceExhausted(*issued) && WriteTokenOf(*issued) == 0 &&
        WriteTokenOf(value_.status()) != 0)
      Raise(*issued);  // The session has too many handles, for now.
    RaisedWriteTokens().erase(std::exchange(token_, NewWriteToken()));
    refusal_ = absl::OkStatus();
  }
}

std::optional<absl::Status> Storage::TryWrite(std::string_view op,
                                              absl::Span<const Operand> others,
                                              const Attrs& attrs) {
  if (!RaisedWriteTokens().contains(token_))
    return TryIssue(op, others, attrs, /*forgets_refusal=*/false);
  RecoverIfReported();  // Which may release the GIL.
  return std::nullopt;
}

absl::Status Storage::Write(std::string_view op,
                            absl::Span<const Operand> others,
                            const Attrs& attrs) {
  while (true) {
    if (std::optional<absl::Status> status = TryWrite(op, others, attrs))
      return *std::move(status);
  }
}

std::optional<absl::Status> Storage::TryIssue(std::string_view op,
                                              absl::Span<const Operand> others,
                                              const Attrs& attrs,
                                              bool forgets_refusal) {
  reads_.clear();  // They would share the buffer, and force a copy.
  const absl::StatusOr<bool> issued = [&] {
    const CancelScope keep_the_gil(nullptr);
    return binding::TryUpdate(value_, op, others, attrs,
                              {token_, forgets_refusal});
  }();
  if (issued.value_or(true)) {
    ++version_;
    return issued.status();
  }
  const Session session = binding::SessionOf(value_);
  const Device device = value_.device();
  OrRaise(Waiter().Run([&] { return binding::AwaitRoom(session, device); }));
  return std::nullopt;
}

void Storage::Refuse(const absl::Status& error) {
  ++version_;
  reads_.clear();
  if (value_.status().ok()) refusal_.Update(WithWriteToken(token_, error));
}

}  // namespace farhand::internal::python
