#include "worker/compute/write_task.h"

#include <algorithm>
#include <memory>

#include "base/errors.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {
namespace {

// Whether the op that fills the buffer has finished, and has succeeded.
bool IsFilled(const Buffer& buffer) {
  return buffer.filled() == nullptr ||
         (buffer.filled()->resolved() && !buffer.filled()->failed());
}

}  // namespace

void WriteTask::Prepare() {
  if (!terms_.has_value()) return Proceed();
  TakeUpKeptValue();
  if (!on_gpu()) return Proceed();
  // A ready input on a GPU may still fail. Wait for the inputs' kernels, or the
  // write could put the contents of a failed input into the array.
  WhenFilled(session(), inputs(),
             [this](const absl::Status& /*filled*/) { Proceed(); });
}

void WriteTask::TakeUpKeptValue() {
  const HandlePtr refused = inputs()[0];
  if (refused->kept() == nullptr) return;
  if (!terms_->forgets_refusal) earlier_refusal_ = refused->status();
  const auto sound = std::make_shared<TensorHandle>(
      refused->id(), refused->spec(), refused->place());
  sound->SetValue(*refused->kept());
  std::ranges::replace(mutable_inputs(), refused, sound);
}

bool WriteTask::CanWriteInPlace() const {
  return op().updates_first_input ||
         (op().combines_elements &&
          inputs()[0]->spec() == outputs()[0]->spec());
}

// Once this is true it stays true, because nothing else can reach the input.
bool WriteTask::WritesInPlace() const {
  const HandlePtr& first = inputs()[0];
  // Only an elementwise op can read an array while it writes it, as in x += x.
  const auto own_uses =
      op().combines_elements ? std::ranges::count(inputs(), first) : 1;
  const StridedTensor* const value = first->value();
  return CanWriteInPlace() && first.use_count() == own_uses &&
         value != nullptr && value->IsRowMajor() &&
         value->buffer.use_count() == 1 && !value->buffer->borrowed() &&
         IsFilled(*value->buffer);
}

// Earlier tasks that still read the old value may be all that forces a copy.
bool WriteTask::GainsByWaiting() const {
  constexpr int64_t kCostlyCopyBytes = 256 << 10;
  return outputs()[0]->spec().bytes() >= kCostlyCopyBytes &&
         CanWriteInPlace() && !WritesInPlace();
}

MemoryForecast WriteTask::Forecast() const {
  if (!CanWriteInPlace() || (!inputs()[0]->pending() && !WritesInPlace()))
    return {.bytes = OpTask::Forecast().bytes,
            .exact = false,
            .shares_first_input = op().view != nullptr};
  return {.bytes = ScratchBytes(), .exact = false, .shares_first_input = true};
}

void WriteTask::Resolve(const absl::Status& status) {
  if (!terms_.has_value() || (status.ok() && earlier_refusal_.ok()))
    return OpTask::Resolve(status);
  std::optional<StridedTensor> value =
      status.ok() ? std::move(results()[0]) : OldValue();
  if (!value.has_value()) return OpTask::Resolve(status);
  outputs()[0]->FailAndKeep(earlier_refusal_.ok()
                                ? WithWriteToken(terms_->token, status)
                                : earlier_refusal_,
                            *std::move(value));
}

std::optional<StridedTensor> WriteTask::OldValue() {
  const StridedTensor* const old = inputs()[0]->value();
  if (old == nullptr || cancelled() || !session().devices.Fault(device()).ok())
    return std::nullopt;
  // A kernel that writes in place fails before it changes an element.
  if (!results().empty() && results()[0].buffer == old->buffer)
    old->buffer->SetFiller(nullptr, nullptr);
  if (!IsFilled(*old->buffer)) return std::nullopt;

  const TensorSpec& spec = outputs()[0]->spec();
  if (spec == old->spec) return *old;
  if (spec.dtype != old->dtype() || spec.elements() != old->spec.elements() ||
      !old->IsRowMajor())
    return std::nullopt;
  return StridedTensor{
      spec, {RowMajorStrides(spec.shape), old->layout.offset}, old->buffer};
}

}  // namespace farhand::internal
