#ifndef FARHAND_WORKER_CONTEXT_OP_CATALOG_H_
#define FARHAND_WORKER_CONTEXT_OP_CATALOG_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/op_def.h"

namespace farhand::internal {

// The ops that a worker runs: those built in, and its custom ones. Immutable.
class OpCatalog {
 public:
  // `custom` must outlive the catalog.
  static absl::StatusOr<OpCatalog> Create(absl::Span<const CustomOp> custom);

  absl::StatusOr<const OpDef*> Find(std::string_view name) const;

 private:
  std::vector<OpDef> custom_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_OP_CATALOG_H_
