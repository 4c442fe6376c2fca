// Random numbers. An element depends only on the seed, its index and its
// parameters, and so not on which thread makes it.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/parallel_for.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/sample_loops.h"
#include "kernels/random/calls.h"
#include "kernels/random/rejection_samplers.h"
#include "kernels/random/standard_samplers.h"

namespace farhand::internal::cpu {
namespace {

// Positions of a stream, or elements, that are worth handing to another thread.
constexpr int64_t kSampleGrain = 1 << 14;

template <typename Sampler, typename T>
void FillWithSamples(const KernelCall& call) {
  constexpr int64_t kCount = random::Samples<T>::kCount;
  const random::Seed seed = random::SeedInput(call).Read();
  T* const out = reinterpret_cast<T*>(call.outputs[0].data());
  const int64_t size = call.outputs[0].spec.elements();
  const int64_t whole = size / kCount;
  ParallelFor(call.team, whole, kSampleGrain, [&](int64_t begin, int64_t end) {
    WriteSamples<Sampler>(seed, begin, end - begin, out + begin * kCount);
  });
  if (size % kCount == 0) return;
  random::Samples<T> last;
  WriteSamples<Sampler>(seed, whole, 1, last.of);
  std::copy_n(last.of, size % kCount, out + whole * kCount);
}

template <template <typename> typename Sampler>
absl::Status SampleStandard(const KernelCall& call) {
  if (call.outputs[0].dtype() == DType::kFloat32) {
    FillWithSamples<Sampler<float>, float>(call);
  } else {
    FillWithSamples<Sampler<double>, double>(call);
  }
  return absl::OkStatus();
}

template <typename Sampler, typename Out, typename... In, size_t... kInput>
[[gnu::flatten]] void SampleRun(std::index_sequence<kInput...> /*inputs*/,
                                random::Seed seed, LoopNest::Offsets at,
                                LoopNest::Loop loop, Out* out,
                                const In*... in) {
  for (int64_t i = 0; i < loop.size; ++i) {
    out[at[0] + i] = static_cast<Out>(
        Sampler()(random::Draws(seed, at[0] + i),
                  in[at[kInput + 1] + i * loop.strides[kInput + 1]]...));
  }
}

template <typename Sampler, typename Out, typename... In>
absl::Status SampleEach(const KernelCall& call) {
  const random::Seed seed = random::SeedInput(call).Read();
  const LoopNest nest = random::NestParameters(call);
  const auto run = [&](const LoopNest::Offsets& at, int64_t size) {
    [&]<size_t... kInput>(std::index_sequence<kInput...> inputs) {
      SampleRun<Sampler>(
          inputs, seed, at, {size, nest.inner().strides},
          reinterpret_cast<Out*>(call.outputs[0].data()),
          reinterpret_cast<const In*>(call.inputs[kInput + 1]->data())...);
    }(std::index_sequence_for<In...>());
  };
  ParallelFor(
      call.team, nest.iterations(), kSampleGrain,
      [&](int64_t begin, int64_t end) { nest.ForEachRun(begin, end, run); });
  return absl::OkStatus();
}

absl::Status SampleIntegers(const KernelCall& call) {
  switch (ByteWidth(call.outputs[0].dtype())) {
    case 1:
      return SampleEach<random::Integer, uint8_t, uint64_t, uint64_t>(call);
    case 2:
      return SampleEach<random::Integer, uint16_t, uint64_t, uint64_t>(call);
    case 4:
      return SampleEach<random::Integer, uint32_t, uint64_t, uint64_t>(call);
    default:
      return SampleEach<random::Integer, uint64_t, uint64_t, uint64_t>(call);
  }
}

absl::Status GuardSeed(const KernelCall& call) {
  if (!Load(reinterpret_cast<const bool*>(call.inputs[1]->data())))
    return random::BadParameter();
  const random::Seed seed = random::SeedInput(call).Read();
  auto* const out = reinterpret_cast<uint64_t*>(call.outputs[0].data());
  out[0] = seed.key;
  out[1] = seed.stream;
  return absl::OkStatus();
}

}  // namespace

void AddRandomKernels(KernelTable& table) {
  table.insert({
      {"_random_uniform", SampleStandard<random::Uniform>},
      {"_random_exponential", SampleStandard<random::Exponential>},
      {"_random_normal", SampleStandard<random::Normal>},
      {"_random_integers", SampleIntegers},
      {"_random_gamma", SampleEach<random::Gamma, double, double>},
      {"_random_poisson", SampleEach<random::Poisson, int64_t, double>},
      {"_random_binomial",
       SampleEach<random::Binomial, int64_t, int64_t, double>},
      {"_random_check", GuardSeed},
  });
}

}  // namespace farhand::internal::cpu
