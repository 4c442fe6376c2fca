#include "worker/compute/write_task.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {
namespace {

// Whether the op that fills the buffer has finished, and has succeeded.
bool IsFilled(const Buffer& buffer) {
  return buffer.filled() == nullptr ||
         (buffer.filled()->resolved() && !buffer.filled()->failed());
}

// The good value in a buffer whose last write was refused. The buffer itself
// must go on giving that error to whoever else holds it.
class KeptBuffer final : public Buffer {
 public:
  explicit KeptBuffer(const BufferPtr& refused)
      : Buffer(refused->data(), refused->size()), owner_(OwnerOf(refused)) {}

  bool borrowed() const override { return owner_.use_count() > 1; }

 private:
  static BufferPtr OwnerOf(const BufferPtr& buffer) {
    const auto* const kept = dynamic_cast<const KeptBuffer*>(buffer.get());
    return kept != nullptr ? kept->owner_ : buffer;
  }

  const BufferPtr owner_;
};

}  // namespace

void WriteTask::Prepare() {
  if (const StridedTensor* const kept = inputs()[0]->kept();
      terms_.has_value() && kept != nullptr) {
    if (!terms_->forgets_refusal) earlier_refusal_ = inputs()[0]->status();
    ReplaceArray(*kept);
  }
  OpTask::Prepare();
}

void WriteTask::Start() {
  if (!terms_.has_value() || !on_gpu()) return OpTask::Start();
  runs_ahead_ = gpu_stream() != nullptr && !terms_->forgets_refusal &&
                earlier_refusal_.ok() && InheritedError().ok() &&
                reservation().ok() && WritesInPlace();
  if (runs_ahead_) return OpTask::Start();
  // A ready input on a GPU may still fail. Wait for the inputs' kernels, to
  // know what to keep.
  WhenFilled(session(), absl::MakeSpan(inputs()).first(1),
             [this](const absl::Status& /*filled*/) {
               TakeUpRefusedBuffer();
               WhenFilled(session(), inputs(), [this](const absl::Status& all) {
                 all.ok() ? OpTask::Start() : Conclude(all);
               });
             });
}

void WriteTask::Amend(Stream::Work& work) const {
  if (!runs_ahead_) return;
  work.overwrites = inputs()[0]->value()->buffer->filled();
  work.refuse = [token = terms_->token](const absl::Status& error) {
    return WithWriteToken(token, error);
  };
}

void WriteTask::TakeUpRefusedBuffer() {
  const StridedTensor* const value = inputs()[0]->value();
  if (value == nullptr) return;
  const FillingPtr filled = value->buffer->filled();
  if (filled == nullptr || !filled->refused()) return;
  if (!terms_->forgets_refusal) earlier_refusal_ = filled->result().status();
  if (in_place_ || OwnsArray()) return value->buffer->SetFilled(nullptr);
  ReplaceArray({value->spec, value->layout,
                std::make_shared<KeptBuffer>(value->buffer)});
}

void WriteTask::ReplaceArray(StridedTensor value) {
  const HandlePtr refused = inputs()[0];
  const auto sound = std::make_shared<TensorHandle>(
      refused->id(), refused->spec(), refused->place());
  sound->SetValue(std::move(value));
  std::ranges::replace(mutable_inputs(), refused, sound);
}

bool WriteTask::CanWriteInPlace() const {
  return op().updates_first_input ||
         (op().combines_elements &&
          inputs()[0]->spec() == outputs()[0]->spec());
}

bool WriteTask::OwnsArray() const {
  // Only an elementwise op can read an array while it writes it, as in x += x.
  return IsLastUserOfFirstInput(
      op().combines_elements ? std::ranges::count(inputs(), inputs()[0]) : 1);
}

// Once this is true it stays true, because nothing else can reach the input.
bool WriteTask::WritesInPlace() const {
  if (in_place_) return true;
  const StridedTensor* const value = inputs()[0]->value();
  if (!CanWriteInPlace() || value == nullptr || !value->IsRowMajor())
    return false;
  const Buffer& buffer = *value->buffer;
  in_place_ = !buffer.borrowed() &&
              (IsFilled(buffer) || buffer.filled()->stream() == gpu_stream()) &&
              OwnsArray();
  return in_place_;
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
  if (!outputs()[0]->pending()) return;  // It was ready at its launch.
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
    old->buffer->SetFilled(nullptr);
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
