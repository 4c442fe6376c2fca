// The samplers without parameters, in the widest vectors that this processor
// has. Every width gives the same bits.

#ifndef FARHAND_KERNELS_CPU_SAMPLE_LOOPS_H_
#define FARHAND_KERNELS_CPU_SAMPLE_LOOPS_H_

#include <cstdint>

#include "kernels/random/philox.h"

namespace farhand::internal::cpu {

// Writes the Samples<T> of `count` positions of a stream, from `first` on.
template <typename Sampler, typename T>
void WriteSamples(random::Seed seed, int64_t first, int64_t count, T* out);

}  // namespace farhand::internal::cpu

#endif  // FARHAND_KERNELS_CPU_SAMPLE_LOOPS_H_
