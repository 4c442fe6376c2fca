#include <cstring>
#include <type_traits>

#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/functors.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {
namespace {

template <typename Functor>
absl::Status Elementwise(const KernelCall& call) {
  RowFunction row = nullptr;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    using Value = Computed<T>;
    if constexpr (std::invocable<Functor, Value>) {
      row = UnaryRow<Functor, functors::OutputOf<Functor, T>, T>;
    } else if constexpr (std::invocable<Functor, Value, Value>) {
      row = BinaryRow<Functor, functors::OutputOf<Functor, T, T>, T>;
    }
  });
  if (row == nullptr) return NotDefinedFor(call.inputs[0]->dtype());
  Map(call, row);
  return absl::OkStatus();
}

template <typename... Functors>
void AddAll(KernelTable& table, TypeList<Functors...> /*functors*/) {
  (table.emplace(Functors::kName, Elementwise<Functors>), ...);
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
  AddAll(table, functors::Unary());
  AddAll(table, functors::Binary());
  table.emplace("where", Where);
}

}  // namespace farhand::internal::cpu
