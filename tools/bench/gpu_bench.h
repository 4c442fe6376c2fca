#ifndef FARHAND_TOOLS_BENCH_GPU_BENCH_H_
#define FARHAND_TOOLS_BENCH_GPU_BENCH_H_

#include <vector>

#include "client/farhand.h"
#include "tools/bench/bench.h"

namespace farhand::internal {

// Measures `gpu` beside its own copy bandwidth, its worker's `cpu`, and PyTorch
// on this host's first GPU, if python3 has it.
absl::StatusOr<std::vector<BenchRow>> MeasureGpu(const Session& session,
                                                 const Device& gpu,
                                                 const Device& cpu, bool quick);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_BENCH_GPU_BENCH_H_
