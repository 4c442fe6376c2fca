#ifndef FARHAND_TOOLS_BENCH_BENCH_H_
#define FARHAND_TOOLS_BENCH_BENCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/session.h"

namespace farhand::internal {

struct BenchOptions {
  // With none, it starts two, and two more with TLS.
  std::vector<std::string> workers;
  ConnectOptions connect;  // For `workers`.
  bool quick = false;
};

struct BenchRow {
  std::string name;
  double value = 0;
  std::string unit;
  // Against a floor from the same run. No unit: there is none, or this is one.
  double ratio = 0;
  std::string ratio_unit;
};

// Measures in rounds that each visit every row, so that a noisy moment falls on
// Farhand and its floors alike, and reports medians. Checks every result.
absl::StatusOr<std::vector<BenchRow>> RunBench(const BenchOptions& options);

std::string FormatAsTable(const std::vector<BenchRow>& rows);
std::string FormatAsJson(const std::vector<BenchRow>& rows);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_BENCH_BENCH_H_
