#ifndef FARHAND_PYTORCH_ENGINE_DEVICES_H_
#define FARHAND_PYTORCH_ENGINE_DEVICES_H_

#include <c10/core/Device.h>

#include <cstdint>
#include <string>
#include <vector>

namespace farhand::pytorch {

// The worker's devices, by the indices that the protocol gives them.
class Devices {
 public:
  // `names` are PyTorch's, such as "cpu" and "cuda:1".
  explicit Devices(const std::vector<std::string>& names);

  size_t size() const { return devices_.size(); }

  // Throws if there is no such device, or this PyTorch cannot use it.
  c10::Device Use(uint64_t index);

  // For errors.
  std::string Label(uint64_t index) const;
  void SetLabel(uint32_t index, std::string label);

  // Waits for the device's queued work, and throws its error.
  void Synchronize(uint64_t index);

  // Call after an op has thrown. A failed assertion in a GPU kernel ruins the
  // process's CUDA context for good, and in that case this ends the process.
  void DieIfRuined() const;

  // All that PyTorch has taken of a GPU, in use or kept for reuse. 0 for a CPU.
  int64_t CachedBytes(uint32_t index) const;
  // Gives the GPU memory that PyTorch keeps for reuse back to the driver.
  void EmptyCaches() const;

 private:
  struct Entry {
    c10::Device device;
    std::string label;
    bool is_used_gpu = false;
  };

  std::vector<Entry> devices_;
};

// Makes PyTorch's global settings those of the client; see Setting.
void ApplySettings(uint64_t settings);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_DEVICES_H_
