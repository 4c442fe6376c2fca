#include <concepts>

#include "kernels/cuda/map.cuh"
#include "kernels/functors.h"

namespace farhand::internal::cuda {
namespace {

template <typename Functor, typename Out>
struct OnElements {
  template <typename... In>
  __device__ Out operator()(const In&... in) const {
    return Convert<Out>(Functor()(Load(&in)...));
  }
};

template <typename Functor, typename T, typename... More>
absl::Status MapFunctor(const KernelCall& call) {
  using Out = functors::OutputOf<Functor, T, More...>;
  return Map<Out, T, More...>(OnElements<Functor, Out>(), call);
}

template <typename Functor>
absl::Status Elementwise(const KernelCall& call) {
  return VisitRealDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (std::invocable<Functor, Computed<T>>) {
      return MapFunctor<Functor, T>(call);
    } else if constexpr (std::invocable<Functor, Computed<T>, Computed<T>>) {
      return MapFunctor<Functor, T, T>(call);
    } else {
      return absl::InternalError(
          "the op's rule let through a dtype that its functor lacks");
    }
  });
}

template <typename... Functors>
void AddAll(KernelTable& table, TypeList<Functors...>) {
  (table.emplace(Functors::kName, OnDevice<Elementwise<Functors>>), ...);
}

struct Choose {
  template <typename Bits>
  __device__ Bits operator()(uint8_t condition, const Bits& a,
                             const Bits& b) const {
    return condition != 0 ? a : b;
  }
};

absl::Status Where(const KernelCall& call) {
  return VisitWidth(call.outputs[0].dtype(), [&]<typename Bits>() {
    return Map<Bits, uint8_t, Bits, Bits>(Choose(), call);
  });
}

}  // namespace

void AddElementwiseKernels(KernelTable& table) {
  AddAll(table, functors::Unary());
  AddAll(table, functors::Binary());
  table.emplace("where", OnDevice<Where>);
}

}  // namespace farhand::internal::cuda
