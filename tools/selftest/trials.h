// The recipes by which the self-test calls each op.

#ifndef FARHAND_TOOLS_SELFTEST_TRIALS_H_
#define FARHAND_TOOLS_SELFTEST_TRIALS_H_

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/op_def.h"
#include "tools/selftest/operands.h"

namespace farhand::internal {

// One run of an op, on either device.
struct Trial {
  std::vector<Tensor> inputs;
  Attrs attrs;
  // If set, the number 3 is one more input, at this index.
  std::optional<int> number_at;
};

inline bool HasAttr(const OpDef& op, std::string_view attr) {
  return std::ranges::count(op.attrs, attr, &AttrDef::name) > 0;
}

inline bool IsRandom(const OpDef& op) {
  return op.name.starts_with("_random_");
}

// An op with no recipe of its own gets plain inputs, and fails the check if it
// takes none of them.
std::vector<Trial> Trials(const OpDef& op, const Operands& with);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SELFTEST_TRIALS_H_
