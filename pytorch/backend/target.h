#ifndef FARHAND_PYTORCH_BACKEND_TARGET_H_
#define FARHAND_PYTORCH_BACKEND_TARGET_H_

#include <c10/core/Device.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pytorch/wire/client_api.h"
#include "pytorch/wire/codec.h"

namespace farhand::pytorch {

inline constexpr c10::DeviceType kFarhand = c10::DeviceType::PrivateUse1;
// Autograd asks once how many devices there are, perhaps before any session has
// opened. So it is always told this many.
inline constexpr c10::DeviceIndex kMostDevices = 64;

class Target;
using TargetPtr = std::shared_ptr<Target>;

// One device of one session. A tensor keeps its target for life, while what
// "farhand:0" means changes as sessions open and close.
//
// Thread-safe. The methods are those of RemoteDevice, but throw their errors.
class Target {
 public:
  using Storages = std::span<const RemoteHandle* const>;

  // What "farhand:`index`" means now. It may open a session.
  static TargetPtr At(c10::DeviceIndex index);
  // Call when the latest session, or its list of devices, has changed.
  static void ForgetIndices();
  // Has the latest session's engines give back the memory that they keep.
  static void EmptyCaches();

  explicit Target(std::unique_ptr<RemoteDevice> device);

  const RemoteDevice::Facts& facts() const { return facts_; }
  bool SharesEngineWith(const Target& other) const {
    return facts_.engine == other.facts_.engine;
  }

  RemoteHandlePtr NewStorage(int64_t bytes);
  void Issue(const Writer& instruction, Storages storages,
             std::string_view data = {});
  void Import(const Writer& instruction, Storages storages,
              const RemoteHandle& tensor);
  RemoteHandlePtr Export(const Writer& instruction, Storages storages,
                         const ExportSpec& spec);
  std::string Ask(const Writer& instruction, Storages storages = {});
  void Fetch(const RemoteHandle& tensor, void* destination) const;

  // Waits for all that has been issued, and throws an error that the program
  // has not seen, if there is one.
  void Synchronize();

  // The bytes of this process's storages here.
  void CountBytes(int64_t change);
  int64_t bytes() const { return bytes_; }
  int64_t peak_bytes() const { return peak_bytes_; }
  void ResetPeak() { peak_bytes_ = bytes_.load(); }

  // For attention.cc to remember.
  std::atomic<std::optional<bool>>& fuses_bfloat16() { return fuses_bfloat16_; }

 private:
  // Tells the engine which errors the program has seen since the last call.
  void PassOnSeenErrors();
  void Check(bool succeeded) const;

  const std::unique_ptr<RemoteDevice> device_;
  const RemoteDevice::Facts& facts_;
  // If not, the engine may not even be running, and nothing need start it.
  std::atomic<bool> has_had_storages_ = false;
  std::atomic<size_t> errors_passed_on_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int64_t> peak_bytes_ = 0;
  std::atomic<std::optional<bool>> fuses_bfloat16_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_TARGET_H_
