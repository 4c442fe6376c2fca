#include "worker/transfer/peer_directory.h"

#include <utility>

#include "base/errors.h"

namespace farhand::internal {

absl::StatusOr<std::shared_ptr<Peer>> PeerDirectory::Add(
    const v1::Peer& introduction) {
  constexpr size_t kMaxPeers = 4096;
  const uint32_t slot = introduction.slot();
  if (introduction.task_name().size() > kMaxNameBytes)
    return Invalid("a peer's name is over ", kMaxNameBytes, " bytes long");
  std::shared_ptr<Peer> peer = Find(slot);
  if (slot == kClientSlot || (peer != nullptr && peer->defined()))
    return Invalid("peer slot ", slot, " is taken");
  if (peer == nullptr) {
    if (by_slot_.size() == kMaxPeers)
      return Invalid("a session may have at most ", kMaxPeers, " peers");
    peer = std::make_shared<Peer>(session_, slot, introduction.task_name());
    by_slot_.emplace(slot, peer);
  }
  if (introduction.has_session()) peer->Define(introduction);
  return peer;
}

std::shared_ptr<Peer> PeerDirectory::Find(uint64_t slot) const {
  const auto found = by_slot_.find(slot);
  return found == by_slot_.end() ? nullptr : found->second;
}

std::shared_ptr<Peer> PeerDirectory::Remove(uint64_t slot) {
  auto entry = by_slot_.extract(slot);
  return entry.empty() ? nullptr : std::move(entry.mapped());
}

std::string PeerDirectory::NameOf(uint64_t slot) const {
  if (const std::shared_ptr<Peer> peer = Find(slot)) return peer->name();
  return slot == kClientSlot ? "the client" : "a lost worker";
}

void PeerDirectory::Tick() {
  for (const auto& [slot, peer] : by_slot_) peer->Tick();
}

void PeerDirectory::Close() {
  for (const auto& [slot, peer] : std::exchange(by_slot_, {})) peer->Close();
}

}  // namespace farhand::internal
