// Highway compiles this file once for each instruction set, and the compiler
// vectorizes its loop.

#include "kernels/cpu/sample_loops.h"

#include "kernels/random/standard_samplers.h"

// These add nothing that is used here to the sets below them.
#define HWY_DISABLED_TARGETS                                           \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sample_loops.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// This must follow it.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace farhand::internal::cpu::HWY_NAMESPACE {
namespace {

template <typename Sampler>
HWY_FLATTEN void SampleLoop(random::Seed seed, int64_t first, int64_t count,
                            typename Sampler::Element* __restrict out) {
  constexpr int64_t kCount = random::Samples<typename Sampler::Element>::kCount;
  for (int64_t i = 0; i < count; ++i) {
    const auto samples = Sampler::From(seed.At(first + i));
    for (int64_t j = 0; j < kCount; ++j) out[i * kCount + j] = samples.of[j];
  }
}

}  // namespace
}  // namespace farhand::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace farhand::internal::cpu {

template <typename Sampler, typename T>
void WriteSamples(random::Seed seed, int64_t first, int64_t count, T* out) {
  HWY_EXPORT_T(ByTarget, SampleLoop<Sampler>);
  HWY_DYNAMIC_DISPATCH_T(ByTarget)(seed, first, count, out);
}

template void WriteSamples<random::Uniform<float>>(random::Seed, int64_t,
                                                   int64_t, float*);
template void WriteSamples<random::Uniform<double>>(random::Seed, int64_t,
                                                    int64_t, double*);
template void WriteSamples<random::Exponential<float>>(random::Seed, int64_t,
                                                       int64_t, float*);
template void WriteSamples<random::Exponential<double>>(random::Seed, int64_t,
                                                        int64_t, double*);
template void WriteSamples<random::Normal<float>>(random::Seed, int64_t,
                                                  int64_t, float*);
template void WriteSamples<random::Normal<double>>(random::Seed, int64_t,
                                                   int64_t, double*);

}  // namespace farhand::internal::cpu
#endif
