// Limits on what can be counted without a GPU.

#include <map>
#include <string>
#include <vector>

#include "tests/cuda/on_stand_in.h"
#include "tests/cuda/op_costs.h"
#include "tests/support/cuda/stand_in.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

TEST(InstructionCounts, StayWithinTheirLimits) {
  ASSERT_OK_AND_ASSIGN(const std::vector<OpCost> measured, MeasureOpCosts());
  std::map<std::string, OpCost> costs;
  for (const OpCost& cost : measured) costs[cost.op] = cost;
  const double add = costs.at("x + x").instructions_per_element;

  struct Limit {
    std::string op;
    double instructions_per_element;
    int64_t launches;
  };
  for (const auto& [op, instructions, launches] :
       std::vector<Limit>{// The other limits must not grow with it.
                          {"x + x", 26, 1},
                          {"x + 1", 1.5 * add, 1},
                          {"x + bias", 1.5 * add, 1},
                          {"gather of rows", 2 * add, 1},
                          {"row sum", 45, 1},
                          {"layer_norm", 63, 1},
                          {"softmax", 74, 1},
                          // A full sort takes about 480.
                          {"top_k, k = 5", 160, 2}}) {
    SCOPED_TRACE(op);
    EXPECT_GT(costs.at(op).instructions_per_element, 0);
    EXPECT_LE(costs.at(op).instructions_per_element, instructions);
    EXPECT_LE(costs.at(op).launches, launches);
  }
}

class Gemms : public OnStandIn {
 protected:
  Tensor Ones(const Shape& shape) const {
    return session.Fill(shape, 1, DType::kBFloat16, gpu);
  }

  // The batch count of each cuBLAS call that the product makes.
  static std::vector<int64_t> BatchesOf(const Tensor& a, const Tensor& b) {
    stand_in::ResetCounters();
    EXPECT_OK(MatMul(a, b).Wait(kPatience));
    return stand_in::GetCounters().gemm_batches;
  }
};

TEST_F(Gemms, ABatchTimesOneMatrixIsOneProduct) {
  EXPECT_THAT(BatchesOf(Ones({256, 1, 768}), Ones({768, 256})), ElementsAre(1));
}

TEST_F(Gemms, BatchedAttentionIsOneCallForEachProduct) {
  constexpr int64_t kBatch = 16;
  constexpr int64_t kHeads = 12;
  const Tensor packed = Ones({kBatch, kHeads, 8, 64});
  // As a model has them: each head is a slice of a token's features.
  const Tensor split = Transpose(Ones({kBatch, 8, kHeads, 64}), {0, 2, 1, 3});
  for (const Tensor& heads : {packed, split}) {
    EXPECT_THAT(BatchesOf(heads, Transpose(heads, {0, 1, 3, 2})),
                ElementsAre(kBatch * kHeads));
    EXPECT_THAT(BatchesOf(Ones({kBatch, kHeads, 8, 8}), heads),
                ElementsAre(kBatch * kHeads));
  }
}

}  // namespace
}  // namespace farhand::internal
