// Counts what common ops cost on the stand-in for CUDA. PTX instructions are
// only a proxy for time: they leave out memory traffic and ptxas's work.

#ifndef FARHAND_TESTS_CUDA_OP_COSTS_H_
#define FARHAND_TESTS_CUDA_OP_COSTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace farhand::internal {

struct OpCost {
  std::string op;
  double instructions_per_element = 0;  // Of the input.
  int64_t launches = 0;
};

// For a bfloat16 [256, 768] input. The counts repeat exactly. It resets the
// stand-in's counters.
absl::StatusOr<std::vector<OpCost>> MeasureOpCosts();

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_CUDA_OP_COSTS_H_
