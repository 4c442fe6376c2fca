// A pack is several neighbouring elements that a thread reads or writes in one
// instruction. Narrower accesses cannot use all of a GPU's memory bandwidth.

#ifndef FARHAND_KERNELS_CUDA_PACK_CUH_
#define FARHAND_KERNELS_CUDA_PACK_CUH_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace farhand::internal::cuda {

inline constexpr int kMaxPackBytes = 16;

// The most elements for which a pack of each type is one access.
template <typename... T>
inline constexpr int kPackCount = kMaxPackBytes / std::max({sizeof(T)...});

template <typename Bits>
__device__ Bits ReadBits(const Bits* from) {
  return *from;
}
template <typename Bits>
__device__ void WriteBits(Bits* to, Bits bits) {
  *to = bits;
}

// Left to itself, nvcc splits some of these accesses into several.
__device__ inline uint4 ReadBits(const uint4* from) {
  uint4 bits;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "l"(__cvta_generic_to_global(from))
               : "memory");
  return bits;
}
__device__ inline void WriteBits(uint4* to, uint4 bits) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(__cvta_generic_to_global(to)), "r"(bits.x), "r"(bits.y),
                 "r"(bits.z), "r"(bits.w)
               : "memory");
}

template <typename T, int kCount = kPackCount<T>>
class Pack {
 public:
  // Here and in Write(), `first` must be in global memory, and aligned to the
  // size of the pack.
  __device__ static Pack Read(const T* first) {
    Pack pack;
    pack.bits_ = ReadBits(reinterpret_cast<const Bits*>(first));
    return pack;
  }
  __device__ void Write(T* first) const {
    WriteBits(reinterpret_cast<Bits*>(first), bits_);
  }

  // The pack of element_at(0), element_at(1) and so on.
  template <typename ElementAt>
  __device__ static Pack Of(ElementAt element_at) {
    T elements[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) elements[i] = element_at(i);
    Pack pack;
    std::memcpy(&pack.bits_, elements, sizeof(Bits));
    return pack;
  }
  __device__ static Pack Repeat(const T& element) {
    return Of([&](int /*i*/) { return element; });
  }

  // `i` must be known when compiling, or the pack cannot stay in registers.
  __device__ T operator[](int i) const {
    T elements[kCount];
    std::memcpy(elements, &bits_, sizeof(Bits));
    return elements[i];
  }

 private:
  static constexpr int kBytes = sizeof(T) * kCount;
  using Bits = std::conditional_t<
      kBytes == 16, uint4,
      std::conditional_t<kBytes == 8, uint2,
                         std::conditional_t<kBytes == 4, uint32_t, uint16_t>>>;

  // Not an array of T: the compiler would take that apart right after the load,
  // and so wait for it before starting the next.
  Bits bits_;
};

template <typename Out, int kCount, typename Function, typename... In>
__device__ Pack<Out, kCount> MapPack(const Function& function,
                                     const Pack<In, kCount>... in) {
  return Pack<Out, kCount>::Of([&](int i) { return function(in[i]...); });
}

// How many elements lie from `element` up to the next place where a pack can
// start.
template <typename T>
__device__ int ElementsBeforePack(const T* element) {
  return -reinterpret_cast<uintptr_t>(element) % kMaxPackBytes / sizeof(T);
}

// Cuts a line of elements into packs, and the single elements before and after
// them.
template <int kCount>
struct PackedLine {
  // The first pack starts at `head`. If that is `size` or more, there is none.
  __device__ PackedLine(int64_t size, int64_t head)
      : head(head),
        packs(size > head ? static_cast<uint64_t>(size - head) / kCount : 0),
        singles(size - packs * kCount) {}

  // Both give an index into the line.
  __device__ int64_t StartOfPack(int64_t pack) const {
    return head + pack * kCount;
  }
  __device__ int64_t Single(int64_t single) const {
    return single < head ? single : single + packs * kCount;
  }

  int64_t head;
  int64_t packs;
  int64_t singles;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_PACK_CUH_
