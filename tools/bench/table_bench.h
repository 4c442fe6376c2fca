#ifndef FARHAND_TOOLS_BENCH_TABLE_BENCH_H_
#define FARHAND_TOOLS_BENCH_TABLE_BENCH_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tools/bench/bench.h"

namespace farhand::internal {

// Lookups in a RemoteMgr: by one thread, and by several beside a writer.
absl::StatusOr<std::vector<BenchRow>> MeasureTable(bool quick);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_BENCH_TABLE_BENCH_H_
