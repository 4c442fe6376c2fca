#include <concepts>

#include "kernels/cuda/map.cuh"
#include "kernels/functors.h"
#include "kernels/plans.h"

namespace farhand::internal::cuda {
namespace {

template <typename Functor, typename Out>
struct OnElements {
  template <typename... In>
  __device__ Out operator()(const In&... in) const {
    return Convert<Out>(Functor()(Load(&in)...));
  }
};

// `More` is T again for a second input.
template <typename Functor, typename T, typename... More>
absl::Status MapFunctor(const KernelCall& call) {
  if constexpr (std::invocable<Functor, Computed<T>, Computed<More>...>) {
    using Out = functors::OutputOf<Functor, T, More...>;
    return Map<Out, T, More...>(OnElements<functors::For<Functor, T>, Out>(),
                                call);
  } else {
    return absl::InternalError(
        "the op's rule let through a dtype that its functor lacks");
  }
}

template <typename Functor>
absl::Status Unary(const KernelCall& call) {
  return VisitRealDType(call.inputs[0]->dtype(), [&]<typename T>() {
    return MapFunctor<Functor, T>(call);
  });
}

template <typename Functor>
absl::Status Binary(const KernelCall& call) {
  return VisitRealDType(call.inputs[0]->dtype(), [&]<typename T>() {
    return MapFunctor<Functor, T, T>(call);
  });
}

template <typename... Unaries, typename... Binaries>
void AddAll(KernelTable& table, TypeList<Unaries...>, TypeList<Binaries...>) {
  table.insert({{Unaries::kName, OnDevice<Unary<Unaries>>}...,
                {Binaries::kName, OnDevice<Binary<Binaries>>}...});
}

struct SignedPow {
  template <typename T>
  __device__ T operator()(const T& base, const T& exponent) const {
    if (exponent < 0) error->failed = 1;
    return functors::Pow()(base, exponent);
  }
  ErrorWord* error;
};

template <typename T>
absl::Status PowOf(const KernelCall& call) {
  if constexpr (std::signed_integral<T>) {
    FARHAND_ASSIGN_OR_RETURN(
        ErrorWord* const error,
        call.launch->NewErrorWord([](int64_t) { return NegativeExponent(); }));
    return Map<T, T, T>(SignedPow{error}, call);
  } else {
    return MapFunctor<functors::Pow, T, T>(call);
  }
}

absl::Status Pow(const KernelCall& call) {
  return VisitRealDType(call.inputs[0]->dtype(),
                        [&]<typename T>() { return PowOf<T>(call); });
}

struct Choose {
  template <typename Bits>
  __device__ Bits operator()(uint8_t condition, const Bits& a,
                             const Bits& b) const {
    return condition != 0 ? a : b;
  }
};

absl::Status Where(const KernelCall& call) {
  return VisitWidth(ByteWidth(call.outputs[0].dtype()), [&]<typename Bits>() {
    return Map<Bits, uint8_t, Bits, Bits>(Choose(), call);
  });
}

}  // namespace

void AddElementwiseKernels(KernelTable& table) {
  AddAll(table, functors::Unary(), functors::Binary());
  table.insert({{"pow", OnDevice<Pow>}, {"where", OnDevice<Where>}});
}

}  // namespace farhand::internal::cuda
