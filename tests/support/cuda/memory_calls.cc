// The CUDA calls that allocate and free memory.

#include <cuda_runtime_api.h>

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "tests/support/cuda/runtime.h"

namespace farhand::internal::stand_in {
namespace {

Pool& PoolOf(cudaMemPool_t handle) { return *reinterpret_cast<Pool*>(handle); }

void* PointerTo(const Allocation& allocation) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(allocation.address);
}

// The allocation that starts at `pointer` and is yet to be freed, or null.
Allocation* FindLive(Runtime& runtime, void* pointer) {
  Allocation* const found =
      runtime.addresses.Find(reinterpret_cast<uint64_t>(pointer));
  return found != nullptr && PointerTo(*found) == pointer && !found->release
             ? found
             : nullptr;
}

}  // namespace

extern "C" {

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    *free = runtime.FreeBytes(ThisThread().gpu);
    *total = runtime.settings.memory;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool,
                              const cudaMemPoolProps* properties) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    if (properties->allocType != cudaMemAllocationTypePinned ||
        properties->location.type != cudaMemLocationTypeDevice ||
        !runtime.HasGpu(properties->location.id))
      return cudaErrorInvalidValue;
    *pool = reinterpret_cast<cudaMemPool_t>(
        &runtime.pools.emplace_back(properties->location.id));
    return cudaSuccess;
  });
}

// What is still allocated goes back to the GPU at a later synchronization.
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return CallInContext(__func__, [&](Runtime&) {
    PoolOf(pool).release_threshold = 0;
    PoolOf(pool).TrimTo(0);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool,
                                    cudaMemPoolAttr attribute, void* value) {
  return CallInContext(__func__, [&](Runtime&) {
    if (attribute != cudaMemPoolAttrReleaseThreshold)
      return cudaErrorInvalidValue;
    PoolOf(pool).release_threshold = *static_cast<uint64_t*>(value);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool,
                                    cudaMemPoolAttr attribute, void* value) {
  return CallInContext(__func__, [&](Runtime&) {
    if (attribute == cudaMemPoolAttrReservedMemCurrent) {
      *static_cast<uint64_t*>(value) = PoolOf(pool).reserved();
    } else if (attribute == cudaMemPoolAttrUsedMemCurrent) {
      *static_cast<uint64_t*>(value) = PoolOf(pool).used();
    } else {
      return cudaErrorInvalidValue;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool,
                                 const cudaMemAccessDesc* accesses,
                                 size_t count) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    for (size_t i = 0; i < count; ++i) {
      const int peer = accesses[i].location.id;
      if (!runtime.HasGpu(peer)) return cudaErrorInvalidDevice;
      if (accesses[i].flags == cudaMemAccessFlagsProtNone) {
        PoolOf(pool).peers.erase(peer);
      } else {
        PoolOf(pool).peers.insert(peer);
      }
    }
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
  return CallInContext(__func__, [&](Runtime&) {
    PoolOf(pool).TrimTo(bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size,
                                    cudaMemPool_t pool_handle,
                                    cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    *pointer = nullptr;
    if (size == 0) return cudaSuccess;
    Pool& pool = PoolOf(pool_handle);
    const auto bytes = static_cast<int64_t>(size);
    if (size > static_cast<size_t>(runtime.settings.memory) ||
        !pool.Take(bytes, stream.tail.position.stream,
                   runtime.FreeBytes(pool.gpu())))
      return cudaErrorMemoryAllocation;
    *pointer = PointerTo(runtime.addresses.AddOnDevice(
        bytes, pool, runtime.Enqueue(stream, {}).position));
    return cudaSuccess;
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return CallOnStream(__func__, handle, [&](Runtime& runtime, Stream& stream) {
    if (pointer == nullptr) return cudaSuccess;
    Allocation* const allocation = FindLive(runtime, pointer);
    if (allocation == nullptr || allocation->pool == nullptr)
      return cudaErrorInvalidValue;
    const Moment& moment = runtime.Enqueue(stream, {});
    stream.queue.back().on_end = [&runtime, allocation,
                                  position = moment.position] {
      allocation->pool->EndRelease(position);
      runtime.addresses.Remove(allocation->address);
    };
    allocation->release = moment.clock;
    allocation->pool->QueueRelease(allocation->bytes, moment.position);
    if (moment.clock.Covers(allocation->start) &&
        moment.clock.Covers(allocation->uses))
      return cudaSuccess;
    return runtime.Fault(
        cudaErrorIllegalAddress,
        absl::StrCat("cudaFreeAsync: nothing orders the release of 0x",
                     absl::Hex(allocation->address),
                     " after its allocation and its uses"));
  });
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    *pointer =
        PointerTo(runtime.addresses.AddPinned(static_cast<int64_t>(size)));
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    const Allocation* const allocation = FindLive(runtime, pointer);
    if (allocation == nullptr || allocation->pool != nullptr)
      return cudaErrorInvalidValue;
    runtime.addresses.Remove(allocation->address);
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace farhand::internal::stand_in
