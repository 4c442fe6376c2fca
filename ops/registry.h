#ifndef FARHAND_OPS_REGISTRY_H_
#define FARHAND_OPS_REGISTRY_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/op_def.h"

namespace farhand::internal {

// Sorted by name. Definitions live as long as the process.
const std::vector<OpDef>& AllOps();

absl::StatusOr<const OpDef*> FindOp(std::string_view name);

}  // namespace farhand::internal

#endif  // FARHAND_OPS_REGISTRY_H_
