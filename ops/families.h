// The built-in ops, a file to a family.

#ifndef FARHAND_OPS_FAMILIES_H_
#define FARHAND_OPS_FAMILIES_H_

#include <vector>

#include "ops/op_def.h"

namespace farhand::internal {

std::vector<OpDef> ArrayOps();
std::vector<OpDef> AxisOps();
std::vector<OpDef> ElementwiseOps();
std::vector<OpDef> FactorizationOps();
std::vector<OpDef> FourierOps();
std::vector<OpDef> IndexOps();
std::vector<OpDef> MatrixOps();
std::vector<OpDef> NnOps();
std::vector<OpDef> RandomOps();
std::vector<OpDef> ReductionOps();
std::vector<OpDef> ViewOps();

}  // namespace farhand::internal

#endif  // FARHAND_OPS_FAMILIES_H_
