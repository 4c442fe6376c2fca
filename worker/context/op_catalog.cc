#include "worker/context/op_catalog.h"

#include <algorithm>

#include "base/errors.h"
#include "base/status_macros.h"
#include "ops/registry.h"

namespace farhand::internal {

absl::StatusOr<OpCatalog> OpCatalog::Create(absl::Span<const CustomOp> custom) {
  OpCatalog catalog;
  for (const CustomOp& op : custom) {
    if (IsCustomOpName(op.name) && catalog.Find(op.name).ok())
      return Invalid("custom op ", Quote(op.name), " is defined twice");
    FARHAND_ASSIGN_OR_RETURN(OpDef definition, DefineCustomOp(op));
    catalog.custom_.push_back(std::move(definition));
  }
  return catalog;
}

absl::StatusOr<const OpDef*> OpCatalog::Find(std::string_view name) const {
  if (!IsCustomOpName(name)) return FindOp(name);
  const auto found = std::ranges::find(custom_, name, &OpDef::name);
  if (found != custom_.end()) return &*found;
  return absl::UnimplementedError("this worker has no custom op named " +
                                  Quote(name));
}

}  // namespace farhand::internal
