#include <cstring>
#include <type_traits>

#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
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

template <typename Functor>
absl::Status Unary(const KernelCall& call) {
  RowFunction row = nullptr;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (std::invocable<Functor, Computed<T>>)
      row = UnaryRow<Functor, functors::OutputOf<Functor, T>, T>;
  });
  return MapIfDefined(call, row);
}

template <typename Functor>
absl::Status Binary(const KernelCall& call) {
  RowFunction row = nullptr;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (std::invocable<Functor, Computed<T>, Computed<T>>)
      row = BinaryRow<functors::For<Functor, T>,
                      functors::OutputOf<Functor, T, T>, T>;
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
          .ForEach([&](const LoopNest::Offsets& at) {
            negative |= data[at[0]] < 0;
          });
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
