#include "kernels/gemm_plan.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace farhand::internal {
namespace {

// A plan looks only at shapes and strides, so these tensors have no buffer.
StridedTensor Laid(Shape shape, Strides strides) {
  return {{DType::kFloat32, std::move(shape)}, {std::move(strides)}, nullptr};
}

StridedTensor Dense(const Shape& shape) {
  return Laid(shape, RowMajorStrides(shape));
}

int64_t CopiedBytes(const GemmPlan& plan) {
  const auto of = [](const GemmPlan::Operand& operand) {
    return operand.copy ? 4 * NumElements(operand.copy->shape) : 0;
  };
  return of(plan.a) + of(plan.b);
}

struct Outline {
  int64_t m;
  int64_t batch = 1;
  int64_t calls = 1;
  int64_t copied_bytes = 0;
};

void ExpectPlan(const StridedTensor& a, const StridedTensor& b,
                const Outline& expected) {
  const GemmPlan plan = GemmPlan::For(a, b).value();
  EXPECT_EQ(plan.m, expected.m);
  EXPECT_EQ(plan.batch.size, expected.batch);
  EXPECT_EQ(plan.calls.iterations(), expected.calls);
  EXPECT_EQ(CopiedBytes(plan), expected.copied_bytes);
}

TEST(GemmPlanTest, FoldsAxesThatBRepeatsOverIntoRows) {
  ExpectPlan(Dense({256, 1, 768}), Dense({768, 256}), {.m = 256});
  ExpectPlan(Dense({2, 3, 5, 8}), Dense({8}), {.m = 30});
  // The last token of each sequence, and weights that are a transposed view.
  ExpectPlan(Laid({4, 1, 8}, {80, 8, 1}), Laid({8, 6}, {1, 8}), {.m = 4});
  ExpectPlan(Dense({4, 5, 8}), Laid({4, 8, 6}, {0, 6, 1}), {.m = 20});
  // Three query heads share each head of keys.
  ExpectPlan(Dense({2, 4, 3, 1, 8}), Dense({2, 4, 1, 8, 6}),
             {.m = 3, .batch = 8});
}

TEST(GemmPlanTest, BatchesWithoutCopyingWhatCannotFold) {
  ExpectPlan(Dense({16, 12, 5, 8}), Dense({16, 12, 8, 5}),
             {.m = 5, .batch = 192});
  ExpectPlan(Laid({4, 5, 8}, {80, 8, 1}), Dense({8, 6}), {.m = 5, .batch = 4});
  ExpectPlan(Dense({5, 8}), Dense({4, 8, 6}), {.m = 5, .batch = 4});
}

TEST(GemmPlanTest, CopiesOnlyTheOperandWhoseBatchAxesDoNotMerge) {
  // [batch, token, head, feature], seen as [batch, head, token, feature].
  const StridedTensor values = Laid({16, 12, 5, 8}, {480, 8, 96, 1});
  ExpectPlan(Dense({16, 12, 5, 5}), values,
             {.m = 5, .batch = 192, .copied_bytes = values.spec.bytes()});
}

TEST(GemmPlanTest, CopiesARepeatedMatrixOnce) {
  ExpectPlan(Dense({4, 5, 8}), Laid({4, 8, 6}, {0, 12, 2}),
             {.m = 20, .copied_bytes = 192});
}

TEST(GemmPlanTest, ExpandsASmallOperandButLoopsOverALargeOne) {
  ExpectPlan(Dense({2, 3, 9, 4}), Dense({3, 4, 2}),
             {.m = 9, .batch = 6, .copied_bytes = 192});
  ExpectPlan(Dense({20, 3, 1, 64}), Dense({3, 64, 64}),
             {.m = 1, .batch = 20, .calls = 3});
}

TEST(GemmPlanTest, MakesAFewCallsRatherThanCopyAHugeCache) {
  // [batch, token, head, feature], seen as [batch, head, feature, token].
  ExpectPlan(Dense({2, 32, 1, 128}),
             Laid({2, 32, 128, 32768}, {1 << 27, 128, 1, 4096}),
             {.m = 1, .batch = 32, .calls = 2});
  // One cache that a whole batch shares.
  ExpectPlan(Dense({64, 32, 1, 128}),
             Laid({64, 32, 128, 32768}, {0, 1 << 22, 32768, 1}),
             {.m = 1, .batch = 64, .calls = 32});
}

TEST(GemmPlanTest, KeepsEachDimensionWithinAnInt) {
  constexpr int64_t kHalf = int64_t{1} << 30;
  ExpectPlan(Dense({2, kHalf, 2}), Dense({2, 2}), {.m = kHalf, .batch = 2});
  EXPECT_FALSE(GemmPlan::For(Dense({2 * kHalf, 2}), Dense({2, 2})));
}

TEST(GemmPlanTest, ReservesNothingForWeightsThatAreReadInPlace) {
  const StridedTensor x = Dense({256, 1, 768});
  const StridedTensor weights = Dense({768, 256});
  EXPECT_EQ(GemmScratchBytes({x.spec, nullptr}, {weights.spec, &weights}),
            x.spec.bytes());
}

// Permutes, spaces out, reverses and repeats axes at random.
StridedTensor LaidAtRandom(const Shape& shape, std::mt19937& random) {
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::ranges::shuffle(order, random);
  Strides strides(shape.size());
  int64_t extent = 1;
  for (const int axis : order) {
    const unsigned twist = random() % 16;
    if (twist == 0) extent *= 2;
    strides[axis] = twist == 1 ? 0 : twist == 2 ? -extent : extent;
    extent *= shape[axis];
  }
  return Laid(shape, strides);
}

LoopNest NestOver(const Shape& shape, const Strides& x, const Strides& y) {
  return LoopNest(
      shape, {{nullptr, DType::kFloat32, x}, {nullptr, DType::kFloat32, y}});
}

// The offsets of the elements of a and b that each output element multiplies.
using Terms = std::vector<std::vector<std::pair<int64_t, int64_t>>>;

Terms TermsOfMatMul(const StridedTensor& a, const StridedTensor& b,
                    const Shape& batch) {
  const int64_t m = a.shape().end()[-2];
  const int64_t k = a.shape().back();
  const int64_t n = b.shape().back();
  Shape shape = batch;
  shape.insert(shape.end(), {m, k});
  Strides of_a = BroadcastStrides(a, shape);
  of_a.insert(of_a.end() - 1, 0);
  shape.end()[-2] = k;
  shape.back() = n;
  Strides of_b = BroadcastStrides(b, shape);
  std::swap(of_b.end()[-2], of_b.back());
  of_b.insert(of_b.end() - 2, 0);
  shape.resize(batch.size());
  shape.insert(shape.end(), {m, n, k});

  Terms terms(NumElements(shape) / k);
  int64_t count = 0;
  NestOver(shape, of_a, of_b).ForEach([&](const LoopNest::Offsets& at) {
    terms[count++ / k].emplace_back(at[0], at[1]);
  });
  return terms;
}

// Follows what BLAS reads back to the operand, through any copy.
class OperandModel {
 public:
  explicit OperandModel(const GemmPlan::Operand& operand)
      : layout_(operand.layout) {
    if (!operand.copy) return;
    const auto& [shape, from, to] = *operand.copy;
    sources_.resize(NumElements(shape));
    NestOver(shape, from, to).ForEach([&](const LoopNest::Offsets& at) {
      sources_.at(at[1]) = at[0];
    });
  }

  int64_t Offset(int64_t start, int64_t row, int64_t column) const {
    if (layout_.transposed) std::swap(row, column);
    const int64_t offset = start + row * layout_.leading_dimension + column;
    return sources_.empty() ? offset : sources_.at(offset);
  }

 private:
  BlasLayout layout_;
  std::vector<int64_t> sources_;
};

Terms TermsOfPlan(const GemmPlan& plan) {
  const OperandModel a(plan.a);
  const OperandModel b(plan.b);
  LoopNest products = plan.calls;
  products.Nest(plan.batch);
  Terms terms(products.iterations() * plan.m * plan.n);
  products.ForEach([&](const LoopNest::Offsets& at) {
    for (int64_t i = 0; i < plan.m * plan.n; ++i) {
      for (int64_t j = 0; j < plan.k; ++j) {
        terms.at(at[2] + i).emplace_back(a.Offset(at[0], i / plan.n, j),
                                         b.Offset(at[1], j, i % plan.n));
      }
    }
  });
  return terms;
}

TEST(GemmPlanTest, AnyLayoutsGiveTheProductWithinTheReservedScratch) {
  std::mt19937 random(1);
  const auto size = [&] { return static_cast<int64_t>(1 + random() % 4); };
  for (int round = 0; round < 3000; ++round) {
    SCOPED_TRACE(round);
    Shape batch;
    Shape a_shape;
    Shape b_shape;
    for (int axis = 0; axis < round % 4; ++axis) {
      const unsigned broadcast = random() % 4;
      batch.push_back(size());
      a_shape.push_back(broadcast == 0 ? 1 : batch.back());
      b_shape.push_back(broadcast == 1 ? 1 : batch.back());
    }
    a_shape.insert(a_shape.end(), {size(), size()});
    b_shape.insert(b_shape.end(), {a_shape.back(), size()});
    const StridedTensor a = LaidAtRandom(a_shape, random);
    const StridedTensor b = LaidAtRandom(b_shape, random);

    const GemmPlan plan = GemmPlan::For(a, b).value();
    ASSERT_EQ(TermsOfPlan(plan), TermsOfMatMul(a, b, batch));
    const int64_t copied = CopiedBytes(plan);
    ASSERT_EQ(GemmScratchBytes({a.spec, &a}, {b.spec, &b}), copied);
    ASSERT_GE(GemmScratchBytes({a.spec, nullptr}, {b.spec, &b}), copied);
    ASSERT_GE(GemmScratchBytes({a.spec, &a}, {b.spec, nullptr}), copied);
    ASSERT_GE(GemmScratchBytes({a.spec, nullptr}, {b.spec, nullptr}), copied);
  }
}

}  // namespace
}  // namespace farhand::internal
