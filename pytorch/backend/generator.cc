#include "pytorch/backend/generator.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/hash.h>

#include <cstring>
#include <utility>
#include <vector>

namespace farhand::pytorch {
namespace {

// For a generator whose real state has gone with its engine or its session. It
// must not repeat its numbers, and yet a run must be repeatable.
uint64_t SeedToGoOnWith(uint64_t seed, uint64_t draws) {
  return c10::twang_mix64(seed + c10::twang_mix64(draws));
}

}  // namespace

const at::Generator& RemoteGenerator::Default(c10::DeviceIndex index) {
  static const auto& defaults = *[] {
    auto* const all = new std::vector<at::Generator>();
    for (c10::DeviceIndex i = 0; i < kMostDevices; ++i) {
      all->push_back(at::make_generator<RemoteGenerator>(
          i, c10::detail::getNonDeterministicRandom(), /*is_default=*/true));
    }
    return all;
  }();
  return defaults.at(index >= 0 ? index : CurrentDeviceIndex());
}

RemoteGenerator::RemoteGenerator(c10::DeviceIndex index, uint64_t seed,
                                 bool is_default)
    : GeneratorImpl(c10::Device(kFarhand, index),
                    c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
      is_default_(is_default),
      state_{.seed = seed} {}

std::shared_ptr<const RemoteStorage> RemoteGenerator::Draw(
    const TargetPtr& target) {
  State state = Snapshot();
  if (state.remote == nullptr || state.remote->target() != target ||
      state.remote->handle()->lost()) {
    state.remote = std::make_shared<RemoteStorage>(target, 0);
    state.remote->Issue(
        Writer(Opcode::kSetGenerator)
            .Number(state.remote->id())
            .Number(is_default_)
            .Number(state.real ? state.seed
                               : SeedToGoOnWith(state.seed, state.draws))
            .String(state.real.value_or("")));
  }
  Replace({state.seed, std::nullopt, state.remote, state.draws + 1});
  return state.remote;
}

void RemoteGenerator::set_current_seed(uint64_t seed) {
  Replace({.seed = seed});
}

uint64_t RemoteGenerator::current_seed() const { return Snapshot().seed; }

uint64_t RemoteGenerator::seed() {
  const uint64_t seed = c10::detail::getNonDeterministicRandom();
  set_current_seed(seed);
  return seed;
}

void RemoteGenerator::set_offset(uint64_t /*offset*/) { get_offset(); }

uint64_t RemoteGenerator::get_offset() const {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "a farhand generator has no offset");
}

void RemoteGenerator::set_state(const c10::TensorImpl& state) {
  at::detail::check_rng_state(state);
  uint64_t seed = 0;
  TORCH_CHECK(std::cmp_greater_equal(state.numel(), sizeof(seed)),
              "the state is not that of a farhand generator");
  const std::string_view bytes(static_cast<const char*>(state.data()),
                               state.numel());
  std::memcpy(&seed, bytes.data(), sizeof(seed));
  Replace({seed, std::string(bytes.substr(sizeof(seed)))});
}

c10::intrusive_ptr<c10::TensorImpl> RemoteGenerator::get_state() const {
  const State state = KnownState();
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&state.seed),
                  sizeof(state.seed)) +
      *state.real;
  const at::TensorBase tensor =
      at::detail::empty_cpu({std::ssize(bytes)}, c10::kByte);
  bytes.copy(static_cast<char*>(tensor.mutable_data_ptr()), bytes.size());
  return tensor.getIntrusivePtr();
}

RemoteGenerator::State RemoteGenerator::KnownState() const {
  State state = Snapshot();
  if (state.real.has_value()) return state;
  if (state.remote->handle()->lost()) {
    state = {.seed = SeedToGoOnWith(state.seed, state.draws)};
  } else {
    state.real = state.remote->Ask(
        Writer(Opcode::kGetGenerator).Number(state.remote->id()));
  }
  Replace(state);
  return state;
}

RemoteGenerator::State RemoteGenerator::Snapshot() const {
  const std::lock_guard lock(state_mutex_);
  return state_;
}

void RemoteGenerator::Replace(State state) const {
  const std::lock_guard lock(state_mutex_);
  std::swap(state_, state);
}

RemoteGenerator* RemoteGenerator::clone_impl() const {
  const State state = KnownState();
  auto* const copy =
      new RemoteGenerator(device().index(), state.seed, /*is_default=*/false);
  copy->Replace({state.seed, state.real});
  return copy;
}

}  // namespace farhand::pytorch
