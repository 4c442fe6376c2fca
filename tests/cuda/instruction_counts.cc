// Prints the table of op_costs.h:
//   tools/bazel run //tests/cuda:instruction_counts

#include <iostream>

#include "absl/strings/str_format.h"
#include "tests/cuda/op_costs.h"

int main() {
  const auto costs = farhand::internal::MeasureOpCosts();
  if (!costs.ok()) {
    std::cerr << costs.status() << '\n';
    return 1;
  }
  absl::PrintF("%-20s %28s %9s\n", "bfloat16 [256, 768]",
               "PTX instructions per element", "Launches");
  for (const auto& [op, instructions, launches] : *costs)
    absl::PrintF("%-20s %28.1f %9d\n", op, instructions, launches);
  return 0;
}
