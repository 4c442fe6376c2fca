// The CUDA calls that copy and fill memory.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/cuda/runtime.h"

namespace farhand::internal::stand_in {
namespace {

uint64_t AddressOf(const void* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

absl::StatusOr<std::byte*> Resolve(ptx::GlobalMemory& memory,
                                   const void* pointer, size_t bytes) {
  if (std::byte* const data = memory.Resolve(AddressOf(pointer), bytes))
    return data;
  return absl::InternalError(absl::StrCat(bytes, " bytes at 0x",
                                          absl::Hex(AddressOf(pointer)), ": ",
                                          memory.problem()));
}

bool IsPageable(Runtime& runtime, const void* pointer) {
  return !AddressSpace::IsOnDevice(AddressOf(pointer)) &&
         runtime.addresses.Find(AddressOf(pointer)) == nullptr;
}

// Null unless `pointer` is in device memory.
const Pool* PoolOf(Runtime& runtime, const void* pointer) {
  const Allocation* const found = runtime.addresses.Find(AddressOf(pointer));
  return found != nullptr ? found->pool : nullptr;
}

bool IsLost(Runtime& runtime, const void* to, const void* from) {
  const Pool* const one = PoolOf(runtime, to);
  const Pool* const other = PoolOf(runtime, from);
  return runtime.settings.lossy_peers && one != nullptr && other != nullptr &&
         one->gpu() != other->gpu() &&
         (one->peers.contains(other->gpu()) ||
          other->peers.contains(one->gpu()));
}

// As in CUDA, a pageable source is read before the call returns, and the call
// waits for a copy to a pageable destination.
cudaError_t Copy(Runtime& runtime, Stream& stream, void* to, const void* from,
                 size_t bytes) {
  if (bytes == 0) return cudaSuccess;
  if (AddressOf(to) < AddressOf(from) + bytes &&
      AddressOf(from) < AddressOf(to) + bytes)
    return runtime.Fault(cudaErrorIllegalAddress, "a copy overlaps its source");
  std::vector<std::byte> staged;
  if (IsPageable(runtime, from)) {
    const auto* const first = static_cast<const std::byte*>(from);
    staged.assign(first, first + bytes);
  }
  const bool to_pageable = IsPageable(runtime, to);
  const bool lost = IsLost(runtime, to, from);
  auto run = [=, staged = std::move(staged)](ptx::GlobalMemory& memory) {
    const void* source = staged.data();
    void* destination = to;
    if (staged.empty()) {
      FARHAND_ASSIGN_OR_RETURN(source, Resolve(memory, from, bytes));
    }
    if (!to_pageable) {
      FARHAND_ASSIGN_OR_RETURN(destination, Resolve(memory, to, bytes));
    }
    if (!lost) std::memcpy(destination, source, bytes);
    return absl::OkStatus();
  };
  const Moment& end =
      runtime.Enqueue(stream, {"a copy", std::move(run), /*is_copy=*/true});
  return to_pageable ? runtime.Await(end) : cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind /*kind*/, cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    return Copy(runtime, stream, to, from, bytes);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_gpu, const void* from,
                                int from_gpu, size_t bytes,
                                cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    const auto is_on = [&](const void* pointer, int gpu) {
      const Pool* const pool = PoolOf(runtime, pointer);
      return pool != nullptr && pool->gpu() == gpu;
    };
    if (bytes > 0 && !(is_on(to, to_gpu) && is_on(from, from_gpu)))
      return cudaErrorInvalidValue;
    return Copy(runtime, stream, to, from, bytes);
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes,
                            cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    if (bytes == 0) return cudaSuccess;
    runtime.Enqueue(stream, {"a memset", [=](ptx::GlobalMemory& memory) {
                               FARHAND_ASSIGN_OR_RETURN(
                                   std::byte* const data,
                                   Resolve(memory, to, bytes));
                               std::memset(data, value, bytes);
                               return absl::OkStatus();
                             }});
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace farhand::internal::stand_in
