// The edges of the paths that the CUDA kernels choose by size and alignment.

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kernels/cuda/divider.h"
#include "tensor/tensor_spec.h"
#include "tests/cuda/on_stand_in.h"
#include "tests/support/cuda/stand_in.h"
#include "tests/support/tensors.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

// One of each width.
constexpr DType kWidths[] = {DType::kInt8, DType::kBFloat16, DType::kFloat32,
                             DType::kFloat64};

TEST(DividerTest, IsExactAroundMultiplesOfAnyDivisor) {
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  std::mt19937_64 random(1);
  std::vector<int64_t> divisors = {kMax};
  for (int bit = 1; bit < 63; ++bit) {
    const int64_t power = int64_t{1} << bit;
    divisors.insert(divisors.end(),
                    {power - 1, power, power + 1,
                     power + static_cast<int64_t>(random() % power)});
  }
  for (const int64_t divisor : divisors) {
    const cuda::Divider divider(divisor);
    const int64_t last = kMax / divisor * divisor;
    for (const int64_t dividend :
         {int64_t{0}, divisor - 1, divisor, last - 1, last, kMax,
          static_cast<int64_t>(random() >> 1)}) {
      ASSERT_EQ(divider.Divide(dividend), dividend / divisor)
          << dividend << " / " << divisor;
    }
  }
}

class KernelPaths : public OnStandIn {
 protected:
  using Computation = absl::FunctionRef<Tensor(const Device& device)>;

  // Whole numbers from -50 to 50, so that sums are exact in any order and ties
  // are common. They are the same on every device.
  Tensor Numbers(const Device& device, const Shape& shape, DType dtype) const {
    std::mt19937 random(NumElements(shape));
    std::vector<int32_t> values(NumElements(shape));
    for (int32_t& value : values)
      value = static_cast<int32_t>(random() % 101) - 50;
    return Cast(session.Upload(Host(shape, values), cpu), dtype).To(device);
  }

  testing::AssertionResult Agree(Computation compute) const {
    return Same(compute(gpu).Fetch(kPatience),
                compute(cpu).Fetch(kPatience).value());
  }

  // `tolerance` is relative to the largest result.
  void ExpectClose(Computation compute, double tolerance) const {
    const auto expected = Values<double>(Cast(compute(cpu), DType::kFloat64));
    double largest = 0;
    for (const double value : expected)
      largest = std::max(largest, std::abs(value));
    EXPECT_THAT(
        Values<double>(Cast(compute(gpu).To(cpu), DType::kFloat64)),
        testing::Pointwise(testing::DoubleNear(tolerance * largest), expected));
  }

  // The kernel launches since the counters were reset.
  static int64_t Launches() {
    int64_t launches = 0;
    for (const stand_in::KernelCounts& kernel : stand_in::GetCounters().kernels)
      launches += kernel.launches;
    return launches;
  }
};

Tensor Columns(const Tensor& x, int64_t start, int64_t count) {
  return Slice(x, {{}, {.start = start, .stop = start + count}});
}

TEST_F(KernelPaths, MapsTakePacksTailsAndRepeatedElements) {
  for (const DType dtype : kWidths) {
    for (const int64_t rows : {1, 3}) {
      for (const int64_t start : {0, 1, 16}) {
        for (const int64_t count : {1, 15, 16, 17, 32}) {
          SCOPED_TRACE(absl::StrCat(DTypeName(dtype), " ", rows, " rows of ",
                                    count, " from ", start));
          for (const Shape& other : {Shape{count}, Shape{rows, 1}, Shape{}}) {
            EXPECT_TRUE(Agree([&](const Device& on) {
              const Tensor x =
                  Columns(Numbers(on, {rows, 48}, dtype), start, count);
              const Tensor y = Numbers(on, other, dtype);
              return Where(Less(y, x), x - y, y);
            }));
          }
        }
      }
    }
  }
}

TEST_F(KernelPaths, ANumberWorksOnEitherSideOfAnyLayoutInOneLaunch) {
  for (const DType dtype : kWidths) {
    for (const Region& region :
         {Region{{35}, {1}}, Region{{2, 16}, {-32, 1}, 32},
          Region{{7, 5}, {1, 9}}, Region{{}, {}, 3}}) {
      SCOPED_TRACE(absl::StrCat(DTypeName(dtype), FormatShape(region.shape)));
      stand_in::ResetCounters();
      EXPECT_TRUE(Agree([&](const Device& on) {
        return 7 - (AsStrided(Numbers(on, {48}, dtype), region) - 3);
      }));
      EXPECT_EQ(Launches(), 2);
    }
  }
}

TEST_F(KernelPaths, AnyNonzeroByteInAPackIsTrue) {
  const HostTensor flags = RandomBits(DType::kBool, {1000}, /*seed=*/1);
  EXPECT_TRUE(Agree([&](const Device& on) {
    const Tensor x = session.Upload(flags, on);
    return Cast(Equal(x, true), DType::kInt8) + Sum(x);
  }));
}

TEST_F(KernelPaths, GathersMoveUnitsOfEveryWidth) {
  const HostTensor indices = Host<int64_t>({2, 2}, {4, -5, 2, 2});
  // Each of these in turn limits the width: the start, the length of a row, the
  // stride of the indexed axis, and the stride of an outer axis.
  for (int limit = 0; limit < 4; ++limit) {
    for (const int64_t extra : {0, 1, 2, 4, 8}) {
      SCOPED_TRACE(absl::StrCat("limit ", limit, " plus ", extra));
      const auto plus = [&](int term) { return term == limit ? extra : 0; };
      const Region region = {{2, 5, 16 + plus(1)},
                             {-256 - plus(3), 32 + plus(2), 1},
                             272 + plus(0)};
      for (const DType dtype : {DType::kInt8, DType::kFloat32}) {
        stand_in::ResetCounters();
        EXPECT_TRUE(Agree([&](const Device& on) {
          return Gather(AsStrided(Numbers(on, {512}, dtype), region),
                        session.Upload(indices, on), /*axis=*/1);
        }));
        EXPECT_EQ(Launches(), 1);
      }
    }
  }
}

TEST_F(KernelPaths, AGatherReportsABadIndexEvenIfItMovesNothing) {
  for (const int64_t bad :
       {int64_t{5}, int64_t{-6}, std::numeric_limits<int64_t>::min()}) {
    for (const int64_t columns : {0, 16}) {
      EXPECT_ERROR(Gather(Numbers(gpu, {5, columns}, DType::kFloat32),
                          session.Upload(Host<int64_t>({2}, {0, bad}), gpu))
                       .Wait(kPatience),
                   absl::StatusCode::kOutOfRange, absl::StrCat("index ", bad));
    }
  }
}

// The lengths lead to every size of team. As they are odd, each row starts at
// another alignment.
constexpr int64_t kLengths[] = {1,   7,    37,   75,   151,  301,
                                601, 1201, 2401, 4801, 9601, 19201};

TEST_F(KernelPaths, ReductionsWorkWithTeamsOfEverySize) {
  for (const DType dtype : kWidths) {
    for (const int64_t length : kLengths) {
      SCOPED_TRACE(absl::StrCat(DTypeName(dtype), " rows of ", length));
      const auto x = [&](const Device& on) {
        return Numbers(on, {5, length}, dtype);
      };
      EXPECT_TRUE(Agree([&](const Device& on) { return Sum(x(on), {1}); }));
      EXPECT_TRUE(Agree([&](const Device& on) { return ArgMax(x(on), 1); }));
    }
  }
}

TEST_F(KernelPaths, LongReductionsCombineTheirShares) {
  for (const Region& region :
       {Region{{3, 17001}, {17001, 1}}, Region{{3, 17001}, {1, 3}},
        Region{{3, 17001}, {-17001, -1}, 51002}}) {
    const auto x = [&](const Device& on) {
      return AsStrided(Numbers(on, {51003}, DType::kFloat32), region);
    };
    stand_in::ResetCounters();
    EXPECT_TRUE(Agree([&](const Device& on) { return Mean(x(on), {1}); }));
    EXPECT_TRUE(Agree([&](const Device& on) { return ArgMin(x(on), 1); }));
    EXPECT_EQ(Launches(), 4);
  }
}

TEST_F(KernelPaths, ScansWorkWithTeamsOfEverySizeAndAnyNumberOfShares) {
  for (const DType dtype : {DType::kInt64, DType::kFloat32}) {
    for (const int64_t length : {1, 7, 15, 31, 63, 257, 2047, 2049, 5000}) {
      SCOPED_TRACE(absl::StrCat(DTypeName(dtype), " lines of ", length));
      EXPECT_TRUE(Agree([&](const Device& on) {
        return CumulativeSum(Numbers(on, {3, length}, dtype), 1);
      }));
      // Each thread has a column of its own.
      EXPECT_TRUE(Agree([&](const Device& on) {
        return CumulativeSum(Numbers(on, {length / 8 + 1, 33}, dtype), 0);
      }));
    }
  }
  stand_in::ResetCounters();
  EXPECT_TRUE(Agree([&](const Device& on) {
    // Odd factors never wrap around to 0.
    const Tensor odd = (2 * Numbers(cpu, {4000}, DType::kInt64) + 1).To(on);
    return CumulativeProd(AsStrided(odd, {{4000}, {-1}, 3999}), 0);
  }));
  EXPECT_EQ(Launches(), 2);
}

TEST_F(KernelPaths, TransposingCopiesFillWholeAndPartialTiles) {
  for (const DType dtype : {DType::kInt8, DType::kBFloat16, DType::kFloat32,
                            DType::kFloat64, DType::kComplex128}) {
    for (const Region& region :
         {Region{{64, 64}, {1, 64}}, Region{{16, 131}, {1, 17}, 3},
          Region{{2, 67, 3, 17}, {4000, 1, 67, -201}, 3300}}) {
      SCOPED_TRACE(absl::StrCat(DTypeName(dtype), FormatShape(region.shape)));
      stand_in::ResetCounters();
      EXPECT_TRUE(Agree([&](const Device& on) {
        return Reshape(AsStrided(Numbers(on, {8000}, dtype), region), {-1});
      }));
      const auto kernels = stand_in::GetCounters().kernels;
      EXPECT_TRUE(std::ranges::any_of(kernels, [](const auto& kernel) {
        return kernel.launches > 0 &&
               absl::StrContains(kernel.name, "TransposeTiles");
      }));
    }
  }
}

TEST_F(KernelPaths, NormalizersWorkWithTeamsOfEverySizeAndAnyAlignment) {
  for (const DType dtype : {DType::kBFloat16, DType::kFloat32}) {
    const double tolerance = dtype == DType::kBFloat16 ? 0x1p-7 : 1e-6;
    for (const int64_t length : kLengths) {
      // With a skipped column, the input and the output are aligned apart.
      for (const int64_t skipped : {0, 1}) {
        SCOPED_TRACE(absl::StrCat(DTypeName(dtype), " rows of ", length,
                                  " from ", skipped));
        const auto x = [&](const Device& on) {
          return Columns(Numbers(on, {3, skipped + length}, dtype) / 16,
                         skipped, length);
        };
        ExpectClose([&](const Device& on) { return Softmax(x(on)); },
                    tolerance);
        ExpectClose(
            [&](const Device& on) {
              return LayerNorm(x(on), Numbers(on, {length}, dtype), 2);
            },
            tolerance);
      }
    }
  }
}

TEST_F(KernelPaths, TopKKeepsTheFirstOfEqualsAcrossLanesAndShares) {
  struct Case {
    int64_t length;
    int64_t k;
    int64_t launches;
  };
  for (const Case& test :
       {Case{1, 1, 1}, Case{33, 33, 1}, Case{64, 64, 1}, Case{129, 2, 1},
        Case{2047, 63, 1}, Case{2049, 1, 2}, Case{5000, 64, 2}}) {
    for (const DType dtype : {DType::kInt8, DType::kFloat64}) {
      SCOPED_TRACE(
          absl::StrCat(DTypeName(dtype), " ", test.k, " of ", test.length));
      stand_in::ResetCounters();
      EXPECT_TRUE(Agree([&](const Device& on) {
        return TopK(Numbers(on, {test.length, 2}, dtype), test.k, 0)[1];
      }));
      EXPECT_EQ(Launches(), test.launches);
    }
  }
}

TEST_F(KernelPaths, TopKKeepsEveryBitWhetherItSelectsOrSorts) {
  std::vector<float> zeros(70);
  for (size_t i = 0; i < zeros.size(); i += 3) zeros[i] = -0.0F;
  // Their key is the one that also marks an empty place.
  const std::vector lowest(2100, std::numeric_limits<int64_t>::min());
  for (const HostTensor& input :
       {RandomBits(DType::kFloat16, {2, 2100}, /*seed=*/1), Host({70}, zeros),
        Host({2100}, lowest)}) {
    for (const int64_t k : {64, 65}) {
      SCOPED_TRACE(absl::StrCat(DTypeName(input.dtype()), ", k = ", k));
      for (const int output : {0, 1}) {
        EXPECT_TRUE(Agree([&](const Device& on) {
          return TopK(session.Upload(input, on), k)[output];
        }));
      }
    }
  }
}

TEST_F(KernelPaths, MatMulsMakeTheCallsThatTheirPlansAskFor) {
  const auto batches_of = [&](const Shape& a, const Shape& a_axes,
                              const Shape& b, const Shape& b_axes) {
    stand_in::ResetCounters();
    EXPECT_TRUE(Agree([&](const Device& on) {
      return MatMul(Transpose(Numbers(on, a, DType::kFloat32), a_axes),
                    Transpose(Numbers(on, b, DType::kFloat32), b_axes));
    }));
    return stand_in::GetCounters().gemm_batches;
  };
  // Folded into rows.
  EXPECT_THAT(batches_of({9, 1, 8}, {0, 1, 2}, {6, 8}, {1, 0}), ElementsAre(1));
  // Attention's scores, with both operands copied.
  EXPECT_THAT(
      batches_of({4, 5, 3, 8}, {0, 2, 1, 3}, {4, 7, 3, 8}, {0, 2, 3, 1}),
      ElementsAre(12));
  // With b expanded, and with b too large for that.
  EXPECT_THAT(batches_of({2, 3, 9, 4}, {0, 1, 2, 3}, {3, 4, 2}, {0, 1, 2}),
              ElementsAre(6));
  EXPECT_THAT(batches_of({9, 2, 1, 16}, {0, 1, 2, 3}, {2, 16, 16}, {0, 1, 2}),
              ElementsAre(9, 9));
}

}  // namespace
}  // namespace farhand::internal
