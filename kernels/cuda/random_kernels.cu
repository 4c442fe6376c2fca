// Random numbers. They have the same bits as the CPU's.

#include <cstdint>
#include <utility>

#include "kernels/cuda/grid.cuh"
#include "kernels/random/calls.h"
#include "kernels/random/rejection_samplers.h"
#include "kernels/random/standard_samplers.h"

namespace farhand::internal::cuda {
namespace {

// `out` starts a buffer, so it is aligned for whole Samples.
template <typename Sampler, typename T>
__global__ void FillWithSamples(random::SeedInput seed_input, int64_t size,
                                T* out) {
  using Samples = random::Samples<T>;
  const random::Seed seed = seed_input.Read();
#pragma unroll 1
  for (int64_t position = ThreadIndex(); position * Samples::kCount < size;
       position += GridStride()) {
    const Samples samples = Sampler::From(seed.At(position));
    const int64_t first = position * Samples::kCount;
    if (first + Samples::kCount <= size) {
      reinterpret_cast<Samples*>(out)[position] = samples;
      continue;
    }
#pragma unroll
    for (int i = 0; i < Samples::kCount - 1; ++i) {
      if (first + i < size) out[first + i] = samples.of[i];
    }
  }
}

template <template <typename> typename Sampler>
absl::Status SampleStandard(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  const auto launch = [&]<typename T>(T* out) {
    const int64_t size = output.spec.elements();
    return LaunchThreads(FillWithSamples<Sampler<T>, T>,
                         CeilDiv(size, random::Samples<T>::kCount),
                         StreamOf(call), random::SeedInput(call), size, out);
  };
  return output.dtype() == DType::kFloat32
             ? launch(reinterpret_cast<float*>(output.data()))
             : launch(reinterpret_cast<double*>(output.data()));
}

template <typename Sampler, size_t... kInput, typename Offsets, typename... In>
__device__ auto SampleAt(std::index_sequence<kInput...>, random::Seed seed,
                         const Offsets& at, const In*... in) {
  return Sampler()(random::Draws(seed, at[0]), in[at[kInput + 1]]...);
}

template <typename Sampler, typename Out, typename... In>
__global__ void SampleElements(
    random::SeedInput seed_input,
    const __grid_constant__ Loops<1 + sizeof...(In)> loops, Out* out,
    const In*... in) {
  const random::Seed seed = seed_input.Read();
#pragma unroll 1
  for (int64_t i = ThreadIndex(); i < loops.iterations; i += GridStride()) {
    out[i] = static_cast<Out>(SampleAt<Sampler>(
        std::index_sequence_for<In...>(), seed, loops.At(i), in...));
  }
}

template <typename Sampler, typename Out, typename... In>
absl::Status SampleEach(const KernelCall& call) {
  const Loops<1 + sizeof...(In)> loops(random::NestParameters(call));
  return [&]<size_t... kInput>(std::index_sequence<kInput...>) {
    return LaunchThreads(
        SampleElements<Sampler, Out, In...>, loops.iterations, StreamOf(call),
        random::SeedInput(call), loops,
        reinterpret_cast<Out*>(call.outputs[0].data()),
        reinterpret_cast<const In*>(call.inputs[kInput + 1]->data())...);
  }(std::index_sequence_for<In...>());
}

absl::Status SampleIntegers(const KernelCall& call) {
  return VisitWidth(ByteWidth(call.outputs[0].dtype()), [&]<typename Bits>() {
    if constexpr (std::integral<Bits>) {
      return SampleEach<random::Integer, Bits, uint64_t, uint64_t>(call);
    } else {
      return absl::UnimplementedError("no integer is that wide");
    }
  });
}

__global__ void PassSeed(random::SeedInput seed_input, const bool* valid,
                         uint64_t* out, ErrorWord* error) {
  const random::Seed seed = seed_input.Read();
  out[0] = seed.key;
  out[1] = seed.stream;
  if (!Load(valid)) error->failed = 1;
}

absl::Status GuardSeed(const KernelCall& call) {
  FARHAND_ASSIGN_OR_RETURN(ErrorWord* const error,
                           call.launch->NewErrorWord(
                               [](int64_t) { return random::BadParameter(); }));
  return LaunchBlocks(PassSeed, 1, 1, StreamOf(call), random::SeedInput(call),
                      reinterpret_cast<const bool*>(call.inputs[1]->data()),
                      reinterpret_cast<uint64_t*>(call.outputs[0].data()),
                      error);
}

}  // namespace

void AddRandomKernels(KernelTable& table) {
  table.insert({
      {"_random_uniform", OnDevice<SampleStandard<random::Uniform>>},
      {"_random_exponential", OnDevice<SampleStandard<random::Exponential>>},
      {"_random_normal", OnDevice<SampleStandard<random::Normal>>},
      {"_random_integers", OnDevice<SampleIntegers>},
      {"_random_gamma", OnDevice<SampleEach<random::Gamma, double, double>>},
      {"_random_poisson",
       OnDevice<SampleEach<random::Poisson, int64_t, double>>},
      {"_random_binomial",
       OnDevice<SampleEach<random::Binomial, int64_t, int64_t, double>>},
      {"_random_check", OnDevice<GuardSeed>},
  });
}

}  // namespace farhand::internal::cuda
