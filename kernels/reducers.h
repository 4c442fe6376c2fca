// The arithmetic of the reductions, for every backend.
//
// Reducer<T> lifts each element, with its index among those being reduced, into
// a State; combines states in any order and grouping, starting from Identity();
// and turns the last into an element of type Result.

#ifndef FARHAND_KERNELS_REDUCERS_H_
#define FARHAND_KERNELS_REDUCERS_H_

#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

#include "kernels/element.h"
#include "kernels/functors/arithmetic.h"
#include "kernels/functors/comparison.h"

namespace farhand::internal::reducers {

// Floats accumulate in double precision, so that long sums stay accurate.
template <typename T>
using WideFloat = std::conditional_t<Complex<T>, std::complex<double>, double>;

template <typename T>
using WideInteger =
    std::conditional_t<std::unsigned_integral<T> && !std::same_as<T, bool>,
                       uint64_t, int64_t>;

template <typename T, typename Functor, int kIdentity>
struct Accumulate {
  using State =
      std::conditional_t<std::integral<T>, WideInteger<T>, WideFloat<T>>;
  using Result = std::conditional_t<std::integral<T>, State, T>;

  FARHAND_HOST_DEVICE static State Identity() { return State(kIdentity); }
  FARHAND_HOST_DEVICE static State Lift(Computed<T> value, int64_t /*index*/) {
    return Convert<State>(value);
  }
  FARHAND_HOST_DEVICE static State Combine(State a, State b) {
    return Functor()(a, b);
  }
  FARHAND_HOST_DEVICE static Result Finish(State state, int64_t /*count*/) {
    return Convert<Result>(state);
  }
};

template <typename T>
struct Sum : Accumulate<T, functors::Add, 0> {};

template <typename T>
struct Prod : Accumulate<T, functors::Multiply, 1> {};

template <typename T>
struct Mean {
  using State = WideFloat<T>;
  using Result = std::conditional_t<std::integral<T>, double, T>;

  FARHAND_HOST_DEVICE static State Identity() { return State(0); }
  FARHAND_HOST_DEVICE static State Lift(Computed<T> value, int64_t /*index*/) {
    return Convert<State>(value);
  }
  FARHAND_HOST_DEVICE static State Combine(State a, State b) { return a + b; }
  FARHAND_HOST_DEVICE static Result Finish(State sum, int64_t count) {
    return Convert<Result>(sum / static_cast<double>(count));
  }
};

template <typename T, bool kLargest>
struct Extreme {
  using State = Computed<T>;
  using Result = T;

  FARHAND_HOST_DEVICE static State Identity() {
    using Limits = std::numeric_limits<State>;
    if constexpr (Limits::has_infinity) {
      return kLargest ? -Limits::infinity() : Limits::infinity();
    } else {
      return kLargest ? Limits::min() : Limits::max();
    }
  }
  FARHAND_HOST_DEVICE static State Lift(State value, int64_t /*index*/) {
    return value;
  }
  FARHAND_HOST_DEVICE static State Combine(State a, State b) {
    return std::conditional_t<kLargest, functors::Maximum, functors::Minimum>()(
        a, b);
  }
  FARHAND_HOST_DEVICE static Result Finish(State state, int64_t /*count*/) {
    return Convert<T>(state);
  }
};

// As in NumPy, the first NaN wins, and else the first of equals.
template <typename T, bool kLargest>
struct ExtremeIndex {
  struct State {
    Computed<T> value;
    int64_t index;
  };
  using Result = int64_t;

  FARHAND_HOST_DEVICE static State Identity() {
    return {Extreme<T, kLargest>::Identity(),
            std::numeric_limits<int64_t>::max()};
  }
  FARHAND_HOST_DEVICE static State Lift(Computed<T> value, int64_t index) {
    return {value, index};
  }
  FARHAND_HOST_DEVICE static State Combine(State a, State b) {
    const State first = a.index < b.index ? a : b;
    const State second = a.index < b.index ? b : a;
    const bool holds =
        kLargest ? first.value >= second.value : first.value <= second.value;
    return holds || first.value != first.value ? first : second;
  }
  FARHAND_HOST_DEVICE static Result Finish(State state, int64_t /*count*/) {
    return state.index;
  }
};

template <functors::Ordered T>
struct Max : Extreme<T, true> {};
template <functors::Ordered T>
struct Min : Extreme<T, false> {};
template <functors::Ordered T>
struct ArgMax : ExtremeIndex<T, true> {};
template <functors::Ordered T>
struct ArgMin : ExtremeIndex<T, false> {};

// Calls visitor<Reducer>(op name) for each. Every backend makes a kernel of it.
template <typename Visitor>
void ForEach(Visitor visitor) {
  visitor.template operator()<Sum>("sum");
  visitor.template operator()<Prod>("prod");
  visitor.template operator()<Mean>("mean");
  visitor.template operator()<Max>("max");
  visitor.template operator()<Min>("min");
  visitor.template operator()<ArgMax>("argmax");
  visitor.template operator()<ArgMin>("argmin");
}

}  // namespace farhand::internal::reducers

#endif  // FARHAND_KERNELS_REDUCERS_H_
