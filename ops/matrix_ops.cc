// Products of matrices.

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

// As in NumPy: batch axes broadcast, and a vector is a row on the left and a
// column on the right.
absl::StatusOr<OutputSpecs> MatMulRule(InputSpecs inputs,
                                       const Attrs& /*attrs*/) {
  const Shape& a = inputs[0]->shape;
  const Shape& b = inputs[1]->shape;
  const auto mismatch = [&](std::string_view why) {
    return Invalid("cannot multiply shapes ", FormatShape(a), " and ",
                   FormatShape(b), ": ", why);
  };
  if (a.empty() || b.empty()) return mismatch("a scalar is not a matrix");
  if (a.back() != b[BatchOf(b).size()])
    return mismatch("the inner dimensions differ");
  absl::StatusOr<Shape> shape = BroadcastShapes(BatchOf(a), BatchOf(b));
  if (!shape.ok()) return mismatch("the batch dimensions do not broadcast");
  if (a.size() > 1) shape->push_back(a[a.size() - 2]);
  if (b.size() > 1) shape->push_back(b.back());
  return OutputSpecs{{inputs[0]->dtype, *shape}};
}

double MatMulCost(InputSpecs inputs, const Attrs& /*attrs*/,
                  const TensorSpec& output) {
  return static_cast<double>(output.elements()) *
         static_cast<double>(inputs[0]->shape.back() + 1);
}

}  // namespace

std::vector<OpDef> MatrixOps() {
  return {
      {.name = "matmul",
       .min_inputs = 2,
       .max_inputs = 2,
       .operand_dtype = Unchanged,
       .rule = MatMulRule,
       .cost = MatMulCost},
  };
}

}  // namespace farhand::internal
