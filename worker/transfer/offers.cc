#include "worker/transfer/offers.h"

#include <algorithm>
#include <utility>

namespace farhand::internal {
namespace {

absl::Status Superseded() {
  return absl::AbortedError("a later Write took over");
}

}  // namespace

Offers::Offers(Writer writer, const v1::WriteRequest& offer,
               std::shared_ptr<void> pause)
    : calls_(std::max(offer.stripes(), 1U)) {
  calls_[offer.stripe()] = {std::move(writer), std::move(pause), offer.eager(),
                            offer.confirm()};
}

bool Offers::empty() const {
  return std::ranges::all_of(
      calls_, [](const Call& call) { return call.writer == nullptr; });
}

bool Offers::IsGranted(const Writer& writer) const {
  const auto call = std::ranges::find(calls_, writer, &Call::writer);
  return call != calls_.end() && call->granted;
}

bool Offers::Has(const Writer& writer) const {
  return std::ranges::count(calls_, writer, &Call::writer) > 0;
}

void Offers::Add(Offers later) {
  if (later.empty()) return;
  if (later.stripes() != stripes()) {
    Close(Superseded());
    calls_.resize(later.stripes());
  }
  for (size_t i = 0; i < calls_.size(); ++i) {
    if (later.calls_[i].writer == nullptr) continue;
    const Call earlier = std::exchange(calls_[i], std::move(later.calls_[i]));
    if (earlier.writer != nullptr) earlier.writer->Close(Superseded());
  }
}

void Offers::Remove(const Writer& writer) {
  for (Call& call : calls_) {
    if (call.writer == writer) call = {};
  }
}

void Offers::Grant(const ChunkAssembler& so_far) {
  for (uint32_t stripe = 0; stripe < stripes(); ++stripe) {
    Call& call = calls_[stripe];
    if (call.writer == nullptr || std::exchange(call.granted, true)) continue;
    if (call.eager && so_far.HasBegun(stripe)) {
      std::exchange(call, {}).writer->Close(Superseded());
      continue;
    }
    v1::WriteResponse grant;
    grant.set_offset(so_far.missing()[stripe].begin);
    call.writer->Send(std::move(grant));
    call.pause = nullptr;
  }
}

void Offers::Confirm(const Writer& writer) const {
  const auto call = std::ranges::find(calls_, writer, &Call::writer);
  if (call != calls_.end() && call->confirm) writer->Send({});
}

void Offers::Close(const absl::Status& status) {
  for (const Call& call : std::exchange(calls_, {})) {
    if (call.writer != nullptr) call.writer->Close(status);
  }
}

}  // namespace farhand::internal
