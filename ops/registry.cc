#include "ops/registry.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "base/errors.h"
#include "base/version.h"
#include "ops/families.h"

namespace farhand::internal {

const std::vector<OpDef>& AllOps() {
  static const absl::NoDestructor<std::vector<OpDef>> kOps([] {
    std::vector<OpDef> ops;
    for (const auto& family :
         {ArrayOps(), AxisOps(), ElementwiseOps(), FactorizationOps(),
          FourierOps(), IndexOps(), MatrixOps(), NnOps(), RandomOps(),
          ReductionOps(), ViewOps()}) {
      ops.insert(ops.end(), family.begin(), family.end());
    }
    std::ranges::sort(ops, {}, &OpDef::name);
    return ops;
  }());
  return *kOps;
}

absl::StatusOr<const OpDef*> FindOp(std::string_view name) {
  using Index = absl::flat_hash_map<std::string_view, const OpDef*>;
  static const absl::NoDestructor<Index> kByName([] {
    Index index;
    for (const OpDef& op : AllOps()) index[op.name] = &op;
    return index;
  }());
  if (const auto found = kByName->find(name); found != kByName->end())
    return found->second;
  return absl::UnimplementedError(
      absl::StrCat("Farhand ", kRelease, " has no op named ", Quote(name)));
}

}  // namespace farhand::internal
