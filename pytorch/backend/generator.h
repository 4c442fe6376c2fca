#ifndef FARHAND_PYTORCH_BACKEND_GENERATOR_H_
#define FARHAND_PYTORCH_BACKEND_GENERATOR_H_

#include <ATen/core/Generator.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "pytorch/backend/storage.h"

namespace farhand::pytorch {

// A torch.Generator on the device. It stands for a real generator in an engine,
// so a seed gives the numbers that it would on the worker's own device. That
// generator is made at the first draw: seeding needs no session. Thread-safe.
class RemoteGenerator final : public c10::GeneratorImpl {
 public:
  static const at::Generator& Default(c10::DeviceIndex index);

  RemoteGenerator(c10::DeviceIndex index, uint64_t seed, bool is_default);

  // Call before each op that draws from it on `target`. Returns the storage
  // that stands for it there.
  std::shared_ptr<const RemoteStorage> Draw(const TargetPtr& target);

  void set_current_seed(uint64_t seed) override;
  uint64_t current_seed() const override;
  uint64_t seed() override;
  void set_offset(uint64_t offset) override;
  uint64_t get_offset() const override;
  // A state is the seed, followed by the real generator's state if there has
  // been a draw. The first get_state() after a draw waits for the worker.
  void set_state(const c10::TensorImpl& state) override;
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override;

 private:
  struct State {
    uint64_t seed = 0;
    // The real generator's. Empty if it is freshly seeded, and absent if only
    // the engine knows it.
    std::optional<std::string> real = "";
    std::shared_ptr<const RemoteStorage> remote;
    uint64_t draws = 0;
  };

  // Asks the engine for the real state if need be.
  State KnownState() const;
  State Snapshot() const;
  void Replace(State state) const;

  RemoteGenerator* clone_impl() const override;

  const bool is_default_;
  // Unlike GeneratorImpl's mutex, which Python takes with the GIL, it is never
  // held during a call that may need the GIL.
  mutable std::mutex state_mutex_;
  mutable State state_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_GENERATOR_H_
