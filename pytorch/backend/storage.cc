#include "pytorch/backend/storage.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>
#include <atomic>

#include "pytorch/backend/rehearsal.h"

namespace farhand::pytorch {
namespace {

void DeleteStorage(void* storage) {
  delete static_cast<RemoteStorage*>(storage);
}

// Libraries such as safetensors tell shared tensors by their addresses. These
// are not canonical on x86-64, so code that follows one faults at once.
void* NewAddress(int64_t bytes) {
  constexpr uint64_t kFirst = uint64_t{1} << 61;
  constexpr uint64_t kAlignment = 512;
  static std::atomic<uint64_t> used = 0;
  if (bytes == 0) return nullptr;
  const uint64_t start = used.fetch_add((bytes / kAlignment + 1) * kAlignment,
                                        std::memory_order_relaxed);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(kFirst + start % kFirst);
}

c10::DataPtr NewData(const TargetPtr& target, c10::Device device,
                     int64_t bytes) {
  if (Rehearsal::Current() != nullptr) return {NewAddress(bytes), device};
  return {NewAddress(bytes), new RemoteStorage(target, bytes), &DeleteStorage,
          device};
}

class Allocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    // Smaller ones wait for their first use, which saves an instruction.
    constexpr int64_t kAllocatedAtOnce = 1 << 20;
    const auto bytes = static_cast<int64_t>(size);
    const c10::Device device(kFarhand, CurrentDeviceIndex());
    if (const Rehearsal* const rehearsal = Rehearsal::Current())
      return NewData(rehearsal->target(), device, bytes);
    c10::DataPtr data = NewData(Target::At(device.index()), device, bytes);
    if (bytes >= kAllocatedAtOnce) {
      const auto& storage = *static_cast<RemoteStorage*>(data.get_context());
      storage.Issue(Writer(Opcode::kAllocate).Number(storage.id()));
    }
    return data;
  }

  void copy_data(void* /*to*/, const void* /*from*/,
                 size_t /*bytes*/) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "farhand has no copy-on-write storages");
  }

  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t /*pool*/) override { Target::EmptyCaches(); }
  void recordStream(const c10::DataPtr& /*data*/,
                    c10::Stream /*stream*/) override {}

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(
      c10::DeviceIndex index) override {
    const TargetPtr target = Target::At(index);
    c10::CachingDeviceAllocator::DeviceStats stats;
    for (auto* const kind : {&stats.allocated_bytes, &stats.reserved_bytes,
                             &stats.active_bytes, &stats.requested_bytes}) {
      kind->front().current = target->bytes();
      kind->front().peak = target->peak_bytes();
    }
    return stats;
  }
  void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}
  void resetPeakStats(c10::DeviceIndex index) override {
    Target::At(index)->ResetPeak();
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const TargetPtr target = Target::At(index);
    const std::string answer =
        target->Ask(Writer(Opcode::kMemoryInfo).Number(target->facts().index));
    Reader reader(answer);
    const uint64_t in_use = reader.Number();
    const uint64_t limit = reader.Number();
    return {limit - std::min(in_use, limit), limit};
  }
};

}  // namespace

RemoteStorage::RemoteStorage(TargetPtr target, int64_t bytes)
    : target_(std::move(target)), handle_(target_->NewStorage(bytes)) {
  NoteSize(bytes);
}

RemoteStorage& RemoteStorage::Of(const c10::Storage& storage) {
  auto* const remote =
      storage.data_ptr().cast_context<RemoteStorage>(&DeleteStorage);
  TORCH_CHECK(remote != nullptr, "the tensor has no memory on a worker");
  return *remote;
}

c10::DeviceIndex& CurrentDeviceIndex() {
  thread_local c10::DeviceIndex index = 0;
  return index;
}

c10::Allocator& RemoteAllocator() {
  static auto& allocator = *new Allocator();
  return allocator;
}

at::Tensor NewTensor(const TargetPtr& target, c10::Device device,
                     const Layout& layout) {
  const int64_t bytes = layout.StorageBytes();
  return layout.Over(c10::Storage(c10::Storage::use_byte_size_t(), bytes,
                                  NewData(target, device, bytes),
                                  &RemoteAllocator(), /*resizable=*/true),
                     c10::DispatchKey::PrivateUse1);
}

void ResizeStorage(const c10::Storage& storage, int64_t bytes) {
  if (Rehearsal::Current() != nullptr) return storage.set_nbytes(bytes);
  const RemoteStorage& remote = RemoteStorage::Of(storage);
  remote.Issue(Writer(Opcode::kResize).Number(remote.id()).Number(bytes));
  NoteStorageSize(storage, bytes);
}

void NoteStorageSize(const c10::Storage& storage, int64_t bytes) {
  if (std::cmp_equal(bytes, storage.nbytes())) return;
  RemoteStorage::Of(storage).NoteSize(bytes);
  const c10::Device device = storage.device();
  storage.set_data_ptr_noswap({NewAddress(bytes),
                               storage.mutable_data_ptr().release_context(),
                               &DeleteStorage, device});
  storage.set_nbytes(bytes);
}

void Reshape(const at::Tensor& tensor, c10::IntArrayRef sizes,
             c10::IntArrayRef strides) {
  at::detail::check_size_nonnegative(sizes);
  const size_t bytes = at::detail::computeStorageNbytes(
      sizes, strides, tensor.itemsize(), tensor.storage_offset());
  if (bytes > tensor.storage().nbytes())
    ResizeStorage(tensor.storage(), static_cast<int64_t>(bytes));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
}

}  // namespace farhand::pytorch
