// Highway compiles this file once for each instruction set.

#include "kernels/cpu/simd.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/functors/activation.h"

// These add nothing that is used here to the sets below them.
#define HWY_DISABLED_TARGETS                                           \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow it.
#include "hwy/cache_control.h"
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace farhand::internal::cpu::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
constexpr hn::ScalableTag<T> kTag;
template <typename T>
using Vec = hn::Vec<hn::ScalableTag<T>>;
template <typename T>
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kTag<T>));

// Highway's is for finite results, and turns NaN into 0.
template <typename T>
HWY_INLINE Vec<T> Exp(Vec<T> x) {
  const auto limit = hn::Set(kTag<T>, sizeof(T) == 4 ? 88 : 700);
  const auto plain = hn::Le(x, limit);
  if (HWY_LIKELY(hn::AllTrue(kTag<T>, plain))) return hn::Exp(kTag<T>, x);
  const auto half = hn::Min(hn::Mul(x, hn::Set(kTag<T>, 0.5)), limit);
  const auto y = hn::Exp(kTag<T>, hn::IfThenElse(plain, x, half));
  return hn::IfThenElse(hn::IsNaN(x), x,
                        hn::IfThenElse(plain, y, hn::Mul(y, y)));
}

template <typename T>
HWY_INLINE Vec<T> Tanh(Vec<T> x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(kTag<T>, x));
}

// y / (y + 2) with y = expm1(2 |x|), as in Highway's. But past 10 the result is
// 1, so it can do without half of the steps.
template <>
HWY_INLINE Vec<float> Tanh<float>(Vec<float> x) {
  constexpr auto kFloats = kTag<float>;
  const auto number = [&](double value) HWY_ATTR {
    return hn::Set(kFloats, static_cast<float>(value));
  };
  const auto size =
      hn::IfThenElse(hn::Gt(hn::Abs(x), number(10)), number(10), hn::Abs(x));
  // 2 |x| = n log(2) + r. Adding this rounds n, and leaves 2^n's exponent in
  // the lowest bits.
  const auto shift = number(0x1.8p23 + 127);
  const auto shifted = hn::MulAdd(size, number(2 * std::numbers::log2e), shift);
  const auto power = hn::BitCast(
      kFloats, hn::ShiftLeft<23>(hn::BitCast(kTag<int32_t>, shifted)));
  const auto r = hn::MulAdd(hn::Sub(shifted, shift), number(-std::numbers::ln2),
                            hn::Add(size, size));

  auto series = hn::MulAdd(r, number(1.0 / 5040), number(1.0 / 720));
  HWY_UNROLL(4)
  for (const double factorial : {120, 24, 6, 2})
    series = hn::MulAdd(series, r, number(1 / factorial));
  const auto y = hn::MulAdd(hn::MulAdd(series, hn::Mul(r, r), r), power,
                            hn::Sub(power, number(1)));
  return hn::CopySignToAbs(hn::Div(y, hn::Add(y, number(2))), x);
}

template <typename T>
HWY_INLINE Vec<T> GeluTanh(Vec<T> x) {
  using functors::GeluTanh;
  const auto slope =
      hn::MulAdd(hn::Mul(x, x), hn::Set(kTag<T>, GeluTanh::kCubic),
                 hn::Set(kTag<T>, GeluTanh::kLinear));
  const auto odds = Exp<T>(hn::Mul(x, slope));
  return hn::IfThenElse(hn::IsInf(odds), hn::Set(kTag<T>, -0.0),
                        hn::Div(x, hn::Add(odds, hn::Set(kTag<T>, 1))));
}

template <typename T, typename Function, typename... In>
HWY_INLINE void Transform(T* out, int64_t size, const Function& function,
                          const In*... in) {
  int64_t i = 0;
  for (; i + kLanes<T> <= size; i += kLanes<T>) {
    // A function of one input is long, and its steps fill the window in which
    // the processor looks ahead. For the short ones this would only get in the
    // way.
    if constexpr (sizeof...(In) == 1) {
      const int64_t ahead = std::min(i + 2048 / int64_t{sizeof(T)}, size - 1);
      hwy::Prefetch(in + ahead...);
      hwy::Prefetch(out + ahead);
    }
    hn::StoreU(function(hn::LoadU(kTag<T>, in + i)...), kTag<T>, out + i);
  }
  if (i < size)
    hn::StoreN(function(hn::LoadN(kTag<T>, in + i, size - i)...), kTag<T>,
               out + i, size - i);
}

template <typename T, Vec<T> (*kFunction)(Vec<T>)>
void Map(const T* in, T* out, int64_t size) {
  Transform(out, size, [](Vec<T> x) HWY_ATTR { return kFunction(x); }, in);
}

template <typename T, char kSign>
void Zip(const T* left, const T* right, T* out, int64_t size, bool past_cache) {
  const auto combine = [](Vec<T> a, Vec<T> b) HWY_ATTR {
    return kSign == '+'   ? hn::Add(a, b)
           : kSign == '-' ? hn::Sub(a, b)
                          : hn::Mul(a, b);
  };
  int64_t i = 0;
  if (past_cache && hn::IsAligned(kTag<T>, out)) {
    for (; i + kLanes<T> <= size; i += kLanes<T>)
      hn::Stream(
          combine(hn::LoadU(kTag<T>, left + i), hn::LoadU(kTag<T>, right + i)),
          kTag<T>, out + i);
    hwy::FlushStream();
  }
  Transform(out + i, size - i, combine, left + i, right + i);
}

template <typename Wide, typename T>
HWY_INLINE Vec<Wide> LoadAs(const T* in) {
  const auto narrow = hn::LoadU(hn::Rebind<T, hn::ScalableTag<Wide>>(), in);
  if constexpr (sizeof(T) < sizeof(Wide)) {
    return hn::PromoteTo(kTag<Wide>, narrow);
  } else {
    return narrow;
  }
}

template <typename T>
double Sum(const T* in, int64_t size) {
  constexpr int64_t kStep = kLanes<double>;
  auto even = hn::Zero(kTag<double>);
  auto odd = even;
  int64_t i = 0;
  for (; i + 2 * kStep <= size; i += 2 * kStep) {
    even = hn::Add(even, LoadAs<double>(in + i));
    odd = hn::Add(odd, LoadAs<double>(in + i + kStep));
  }
  double sum = hn::ReduceSum(kTag<double>, hn::Add(even, odd));
  for (; i < size; ++i) sum += in[i];
  return sum;
}

// Whatever Max() makes of a NaN, it reaches every output through the sum.
template <typename T>
void Softmax(const T* in, T* out, int64_t size) {
  const auto lowest = hn::Set(kTag<T>, -std::numeric_limits<T>::infinity());
  auto top = lowest;
  for (int64_t i = 0; i < size; i += kLanes<T>)
    top = hn::Max(top, hn::LoadNOr(lowest, kTag<T>, in + i, size - i));
  top = hn::MaxOfLanes(kTag<T>, top);
  Transform(
      out, size, [&](Vec<T> x) HWY_ATTR { return Exp<T>(hn::Sub(x, top)); },
      in);
  const auto total = hn::Set(kTag<T>, static_cast<T>(Sum(out, size)));
  Transform(
      out, size, [&](Vec<T> x) HWY_ATTR { return hn::Div(x, total); }, out);
}

template <int64_t kRows, typename Wide, typename T, typename Factor>
HWY_INLINE void AddSomeRows(const Factor& factor, int64_t first,
                            const T* matrix, int64_t pitch, int64_t width,
                            Wide* sums) {
  int64_t j = 0;
  for (; j + kLanes<Wide> <= width; j += kLanes<Wide>) {
    auto sum = hn::LoadU(kTag<Wide>, sums + j);
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kRows; ++i)
      sum = hn::MulAdd(hn::Set(kTag<Wide>, factor(first + i)),
                       LoadAs<Wide>(matrix + (first + i) * pitch + j), sum);
    hn::StoreU(sum, kTag<Wide>, sums + j);
  }
  for (; j < width; ++j) {
    for (int64_t i = first; i < first + kRows; ++i)
      sums[j] += factor(i) * matrix[i * pitch + j];
  }
}

// Adds factor(i) times each row i. That is as fast as the matrix can be read,
// and reading several rows at once keeps more of it on the way.
template <typename Wide, typename T, typename Factor>
HWY_INLINE void AddScaledRows(const Factor& factor, const T* matrix,
                              int64_t pitch, int64_t depth, int64_t width,
                              Wide* sums) {
  constexpr int64_t kAtOnce = 4;
  int64_t i = 0;
  for (; i + kAtOnce <= depth; i += kAtOnce)
    AddSomeRows<kAtOnce>(factor, i, matrix, pitch, width, sums);
  for (; i < depth; ++i) AddSomeRows<1>(factor, i, matrix, pitch, width, sums);
}

template <typename T>
void AddRows(const T* matrix, int64_t pitch, int64_t depth, int64_t width,
             double* sums) {
  AddScaledRows([](int64_t) { return 1.0; }, matrix, pitch, depth, width, sums);
}

template <typename T>
void TimesRows(const T* vector, const T* matrix, int64_t pitch, int64_t depth,
               int64_t width, T* out) {
  std::fill_n(out, width, T{0});
  AddScaledRows([vector](int64_t i) { return vector[i]; }, matrix, pitch, depth,
                width, out);
}

template <typename T>
void TimesColumns(const T* vector, const T* matrix, int64_t pitch,
                  int64_t depth, int64_t width, T* out) {
  for (int64_t j = 0; j < width; ++j, matrix += pitch) {
    auto even = hn::Zero(kTag<T>);
    auto odd = even;
    int64_t i = 0;
    for (; i + 2 * kLanes<T> <= depth; i += 2 * kLanes<T>) {
      even = hn::MulAdd(hn::LoadU(kTag<T>, vector + i),
                        hn::LoadU(kTag<T>, matrix + i), even);
      odd = hn::MulAdd(hn::LoadU(kTag<T>, vector + i + kLanes<T>),
                       hn::LoadU(kTag<T>, matrix + i + kLanes<T>), odd);
    }
    for (; i < depth; i += kLanes<T>)
      even = hn::MulAdd(hn::LoadN(kTag<T>, vector + i, depth - i),
                        hn::LoadN(kTag<T>, matrix + i, depth - i), even);
    out[j] = hn::ReduceSum(kTag<T>, hn::Add(even, odd));
  }
}

template <typename T>
const Loops<T>* LoopsFor() {
  static constexpr Loops<T> kLoops = {
      Map<T, Exp<T>>, Map<T, Tanh<T>>, Map<T, GeluTanh<T>>, Softmax<T>,
      Zip<T, '+'>,    Zip<T, '-'>,     Zip<T, '*'>,         Sum<T>,
      AddRows<T>,     TimesRows<T>,    TimesColumns<T>};
  return &kLoops;
}

}  // namespace
}  // namespace farhand::internal::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace farhand::internal::cpu::simd {

template <Lane T>
const Loops<T>& Loops<T>::Get() {
  HWY_EXPORT_T(ByTarget, LoopsFor<T>);
  return *HWY_DYNAMIC_DISPATCH_T(ByTarget)();
}

template struct Loops<float>;
template struct Loops<double>;

}  // namespace farhand::internal::cpu::simd
#endif
