#include <cstring>
#include <type_traits>

#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/simd.h"
#include "kernels/functors.h"
#include "kernels/plans.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {
namespace {

absl::Status MapIfDefined(const KernelCall& call, RowFunction row) {
  if (row == nullptr) return NotDefinedFor(call.inputs[0]->dtype());
  Map(call, row);
  return absl::OkStatus();
}

// The loop of simd.h that stands in for a functor, if any does.
template <typename Functor, typename T>
constexpr std::nullptr_t kSimdLoop = nullptr;
template <simd::Lane T>
constexpr auto kSimdLoop<functors::Exp, T> = &simd::Loops<T>::exp;
template <simd::Lane T>
constexpr auto kSimdLoop<functors::Tanh, T> = &simd::Loops<T>::tanh;
template <simd::Lane T>
constexpr auto kSimdLoop<functors::GeluTanh, T> = &simd::Loops<T>::gelu_tanh;
template <simd::Lane T>
constexpr auto kSimdLoop<functors::Add, T> = &simd::Loops<T>::add;
template <simd::Lane T>
constexpr auto kSimdLoop<functors::Subtract, T> = &simd::Loops<T>::subtract;
template <simd::Lane T>
constexpr auto kSimdLoop<functors::Multiply, T> = &simd::Loops<T>::multiply;

template <typename Functor, typename T, bool kPastCache>
void SimdBinaryRow(const RowStarts& starts, const LoopNest::Loop& loop) {
  if (loop.strides[1] != 1 || loop.strides[2] != 1)
    return BinaryRow<Functor, T, T>(starts, loop);
  (simd::Loops<T>::Get().*
   kSimdLoop<Functor, T>)(reinterpret_cast<const T*>(starts[1]),
                          reinterpret_cast<const T*>(starts[2]),
                          reinterpret_cast<T*>(starts[0]), loop.size,
                          kPastCache && loop.size >= kGrain);
}

// Other layouts and 16-bit floats go through a block, so that a result does not
// depend on where its input lies.
template <auto kLoop, typename T>
void SimdUnaryRow(const RowStarts& starts, const LoopNest::Loop& loop) {
  const auto map = simd::Loops<Computed<T>>::Get().*kLoop;
  T* const out = reinterpret_cast<T*>(starts[0]);
  const T* const in = reinterpret_cast<const T*>(starts[1]);
  if constexpr (simd::Lane<T>) {
    if (loop.strides[1] == 1) return map(in, out, loop.size);
  }
  std::array<Computed<T>, 256> block;
  for (int64_t done = 0; done < loop.size; done += std::ssize(block)) {
    const int64_t size = std::min(std::ssize(block), loop.size - done);
    for (int64_t i = 0; i < size; ++i)
      block[i] = Load(in + (done + i) * loop.strides[1]);
    map(block.data(), block.data(), size);
    std::transform(block.begin(), block.begin() + size, out + done,
                   Convert<T, Computed<T>>);
  }
}

template <typename Functor>
absl::Status Unary(const KernelCall& call) {
  RowFunction row = nullptr;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (constexpr auto kLoop = kSimdLoop<Functor, Computed<T>>;
                  kLoop != nullptr) {
      row = SimdUnaryRow<kLoop, T>;
    } else if constexpr (std::invocable<Functor, Computed<T>>) {
      row = UnaryRow<Functor, functors::OutputOf<Functor, T>, T>;
    }
  });
  return MapIfDefined(call, row);
}

template <typename Functor>
absl::Status Binary(const KernelCall& call) {
  RowFunction row = nullptr;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (kSimdLoop<Functor, T> != nullptr) {
      constexpr int64_t kOutgrowsCache = 32 << 20;
      row = call.outputs[0].spec.bytes() >= kOutgrowsCache && !IsInPlace(call)
                ? SimdBinaryRow<Functor, T, true>
                : SimdBinaryRow<Functor, T, false>;
    } else if constexpr (std::invocable<Functor, Computed<T>, Computed<T>>) {
      row = BinaryRow<functors::For<Functor, T>,
                      functors::OutputOf<Functor, T, T>, T>;
    }
  });
  return MapIfDefined(call, row);
}

absl::Status Pow(const KernelCall& call) {
  const StridedTensor& exponents = *call.inputs[1];
  bool negative = false;
  VisitDType(exponents.dtype(), [&]<typename T>() {
    if constexpr (std::signed_integral<T>) {
      if (call.outputs[0].spec.elements() == 0) return;
      const auto* const data = reinterpret_cast<const T*>(exponents.data());
      LoopNest(exponents.shape(), {ArrayRef::Of(exponents)})
          .ForEach(
              [&](const LoopNest::Offsets& at) { negative |= data[at[0]] < 0; },
              call.team.cancelled);
    }
  });
  return negative ? NegativeExponent() : Binary<functors::Pow>(call);
}

template <typename... Unaries, typename... Binaries>
void AddAll(KernelTable& table, TypeList<Unaries...> /*unary*/,
            TypeList<Binaries...> /*binary*/) {
  table.insert({{Unaries::kName, Unary<Unaries>}...,
                {Binaries::kName, Binary<Binaries>}...});
}

template <int64_t kWidth>
void WhereRow(const RowStarts& starts, const LoopNest::Loop& loop) {
  for (int64_t i = 0; i < loop.size; ++i) {
    const int chosen = starts[1][i * loop.strides[1]] != std::byte{0} ? 2 : 3;
    std::memcpy(starts[0] + i * kWidth,
                starts[chosen] + i * loop.strides[chosen] * kWidth, kWidth);
  }
}

absl::Status Where(const KernelCall& call) {
  VisitDType(call.outputs[0].dtype(),
             [&]<typename T>() { Map(call, WhereRow<sizeof(T)>); });
  return absl::OkStatus();
}

}  // namespace

void AddElementwiseKernels(KernelTable& table) {
  AddAll(table, functors::Unary(), functors::Binary());
  table.insert({{"pow", Pow}, {"where", Where}});
}

}  // namespace farhand::internal::cpu
