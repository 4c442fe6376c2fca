#include "pytorch/engine/devices.h"

#include <ATen/Context.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/version.h>

#include <optional>
#include <utility>

#include "pytorch/engine/channel.h"
#include "pytorch/engine/failures.h"
#include "pytorch/wire/instructions.h"

namespace farhand::pytorch {
namespace {

void SynchronizeGpu(c10::Device gpu) {
  // Without it, PyTorch would make a context on GPU 0 as it goes back there.
  const c10::DeviceGuard on_gpu(gpu);
  c10::impl::VirtualGuardImpl(gpu.type()).synchronizeDevice(gpu.index());
}

}  // namespace

Devices::Devices(const std::vector<std::string>& names) {
  for (const std::string& name : names)
    devices_.push_back({c10::Device(name), name});
}

c10::Device Devices::Use(uint64_t index) {
  TORCH_CHECK_VALUE(index < devices_.size(), "there is no device ", index);
  Entry& entry = devices_[index];
  if (entry.device.is_cuda() && !entry.is_used_gpu) {
    TORCH_CHECK(
        at::hasCUDA() &&
            entry.device.index() < at::detail::getCUDAHooks().deviceCount(),
        "the worker's PyTorch ", TORCH_VERSION, " cannot use ", entry.device,
        "; give --torch a Python whose torch has CUDA and suits the driver");
    at::globalContext().lazyInitDevice(c10::kCUDA);
    entry.is_used_gpu = true;
  }
  return entry.device;
}

std::string Devices::Label(uint64_t index) const {
  return index < devices_.size() ? devices_[index].label : "an unknown device";
}

void Devices::SetLabel(uint32_t index, std::string label) {
  devices_.at(index).label = std::move(label);
}

void Devices::Synchronize(uint64_t index) {
  if (index < devices_.size() && devices_[index].is_used_gpu)
    SynchronizeGpu(devices_[index].device);
}

void Devices::DieIfRuined() const {
  for (const Entry& entry : devices_) {
    // Errors that do not last are cleared by being reported, so only a second
    // one in a row counts.
    for (int errors = 0; entry.is_used_gpu;) {
      try {
        SynchronizeGpu(entry.device);
        break;
      } catch (const c10::Error& error) {
        if (++errors == 2)
          Die(c10::str(entry.device, " has failed: ", MessageOf(error)));
      }
    }
  }
}

int64_t Devices::CachedBytes(uint32_t index) const {
  const Entry& entry = devices_[index];
  if (!entry.is_used_gpu) return 0;
  return c10::getDeviceAllocator(entry.device.type())
      ->getDeviceStats(entry.device.index())
      .reserved_bytes.front()
      .current;
}

void Devices::EmptyCaches() const {
  for (const Entry& entry : devices_) {
    // One call covers all GPUs.
    if (entry.is_used_gpu)
      return c10::getDeviceAllocator(entry.device.type())->emptyCache();
  }
}

void ApplySettings(uint64_t settings) {
  static std::optional<uint64_t> applied;
  if (applied == settings) return;
  const auto dtype = static_cast<c10::ScalarType>(settings & kDefaultDTypeBits);
  TORCH_CHECK_TYPE(c10::isFloatingType(dtype), "the default dtype is ", dtype);
  c10::set_default_dtype(caffe2::TypeMeta::fromScalarType(dtype));
  const auto has = [&](Setting setting) { return (settings & setting) != 0; };
  at::Context& context = at::globalContext();
  context.setDeterministicAlgorithms(has(kDeterministic),
                                     has(kDeterministicWarnsOnly));
  context.setUserEnabledMkldnn(!has(kWithoutMkldnn));
  context.setUserEnabledCuDNN(!has(kWithoutCudnn));
  context.setBenchmarkCuDNN(has(kCudnnBenchmark));
  context.setDeterministicCuDNN(has(kCudnnDeterministic));
  context.setAllowTF32CuDNN(has(kCudnnTf32));
  context.setAllowTF32CuBLAS(has(kCublasTf32));
  applied = settings;
}

}  // namespace farhand::pytorch
