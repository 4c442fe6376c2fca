#include "client/stream/batch_queue.h"

#include <algorithm>

#include "ops/signature_codec.h"

namespace farhand::internal {
namespace {

constexpr uint64_t kMostUnacknowledged = 2;
// About 2,000 small ops: enough to hide a message's cost, and few enough that
// the worker soon gets to its other sessions.
constexpr size_t kFullBatchBytes = 128 << 10;
// About 100 ops of a model. On a long link, the engine would otherwise stand
// idle until the client had issued a whole step.
constexpr size_t kFullTorchBytes = 16 << 10;

}  // namespace

SignatureKey::SignatureKey(const OpDef& op, uint32_t device, const Attrs& attrs,
                           std::string_view origin, const NumberInput* number)
    : op(&op), device(device) {
  if (attrs.empty() && origin.empty() && number == nullptr) return;
  v1::Signature signature;
  // Keep the end of a long origin, since the end of a path says the most.
  signature.set_origin(
      origin.substr(origin.size() - std::min(origin.size(), kMaxNameBytes)));
  EncodeAttrs(attrs, signature);
  if (number != nullptr) EncodeNumber(*number, signature);
  this->attrs = signature.SerializeAsString();
}

void BatchQueue::Append(v1::EntryKind kind,
                        std::initializer_list<uint64_t> operands,
                        absl::Span<const uint64_t> more) {
  const size_t count = operands.size() + more.size();
  auto& entries = *open_.mutable_entries();
  entries.Add(kind | count << kEntryKindBits);
  entries.Add(operands.begin(), operands.end());
  entries.Add(more.begin(), more.end());
  Added((1 + count) * sizeof(uint64_t),
        /*may_rest=*/kind == v1::TORCH || kind == v1::TORCH_STORAGE ||
            kind == v1::RELEASE);
}

void BatchQueue::AppendTorch(v1::EntryKind kind, std::string_view instruction,
                             std::string_view data,
                             absl::Span<const uint64_t> more) {
  open_.mutable_torch()->append(instruction).append(data);
  open_bytes_ += instruction.size() + data.size();
  Append(kind, {instruction.size()}, more);
  if (open_.torch().size() >= kFullTorchBytes) Seal();
}

uint64_t BatchQueue::Intern(const SignatureKey& key) {
  if (const auto found = slots_.find(key); found != slots_.end())
    return found->second;
  if (slots_.size() == kSignatureSlots) slots_.clear();
  const uint64_t slot = slots_.size();
  slots_.emplace(key, slot);

  const uint64_t index = open_.signatures_size();
  v1::Signature& signature = *open_.add_signatures();
  // Parsing cannot fail, since SignatureKey's constructor serialized the bytes.
  (void)signature.ParseFromString(key.attrs);
  signature.set_op(key.op->name);
  signature.set_device(key.device);
  open_bytes_ += key.attrs.size() + key.op->name.size();
  Append(v1::DEFINE, {slot, index});
  return slot;
}

void BatchQueue::Ask(uint64_t token, v1::Question question) {
  v1::Question lists;
  lists.mutable_names()->Swap(question.mutable_names());
  lists.mutable_handles()->Swap(question.mutable_handles());
  int next = 0;
  do {
    const uint64_t index = open_.questions_size();
    v1::Question& part = *open_.add_questions() = std::exchange(question, {});
    for (size_t bytes = 0; next < lists.names_size() && bytes < kPartBytes;
         ++next) {
      bytes += lists.names(next).size() + sizeof(uint64_t);
      part.add_names(lists.names(next));
      if (!lists.handles().empty()) part.add_handles(lists.handles(next));
    }
    part.set_continued(next < lists.names_size());
    open_bytes_ += part.ByteSizeLong();
    Append(v1::ASK, {token, index});
  } while (next < lists.names_size());
}

void BatchQueue::Add(v1::Peer peer) {
  Added((*open_.add_peers() = std::move(peer)).ByteSizeLong());
}

void BatchQueue::Add(v1::Delivery delivery) {
  Added((*open_.add_deliveries() = std::move(delivery)).ByteSizeLong());
}

void BatchQueue::Add(v1::LostPeer lost) {
  Added((*open_.add_lost_peers() = std::move(lost)).ByteSizeLong());
}

void BatchQueue::AddGoodbye() {
  open_.set_goodbye(true);
  Added(1);
  Seal();
}

void BatchQueue::Added(size_t bytes, bool may_rest) {
  open_may_rest_ &= may_rest;
  open_bytes_ += bytes;
  if (open_bytes_ >= kFullBatchBytes) Seal();
}

void BatchQueue::Seal() {
  open_may_rest_ = true;
  if (std::exchange(open_bytes_, 0) > 0)
    sealed_.push_back(std::exchange(open_, {}));
}

void BatchQueue::Acknowledge(uint64_t sequence) {
  acknowledged_ = std::min(sequence, sent_);
}

bool BatchQueue::HasDue() const {
  return !sealed_.empty() ||
         (open_bytes_ > 0 && sent_ - acknowledged_ < kMostUnacknowledged &&
          !(resting_ && open_may_rest_));
}

std::optional<v1::RunRequest> BatchQueue::TakeDue() {
  if (!HasDue()) return std::nullopt;
  if (sealed_.empty()) {
    if (!open_.torch().empty() && !resting_) resting_ = rest_is_new_ = true;
    Seal();
  }
  v1::RunRequest batch = std::move(sealed_.front());
  sealed_.pop_front();
  batch.set_sequence(++sent_);
  return batch;
}

}  // namespace farhand::internal
