// What NumPy cannot be asked: bfloat16, and cases that it leaves undefined.

#include <cmath>
#include <limits>

#include "tests/support/tensors.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

class KernelTest : public testing::Test {
 protected:
  template <typename T>
  Tensor Of(std::vector<T> values) const {
    const int64_t size = std::ssize(values);
    return session_.Upload(Host<T>({size}, std::move(values)), device_);
  }

  const Session session_ = ConnectEmbedded().value();
  const Device device_ = session_.devices()[0];
};

TEST_F(KernelTest, BFloat16RoundsToNearestEvenAndKeepsNaN) {
  const Tensor rounded = Cast(
      Of<float>({257, 259, 257.5, 3.4e38, std::nanf("1")}), DType::kBFloat16);
  EXPECT_THAT(Values<float>(Cast(rounded, DType::kFloat32)),
              ElementsAre(256, 260, 258, INFINITY, testing::IsNan()));
}

TEST_F(KernelTest, BFloat16ComputesInFloatAndPromotesLikeFloat16) {
  const Tensor ones = session_.Fill({1000}, 1, DType::kBFloat16, device_);
  for (const Tensor& result :
       {Sum(ones), MatMul(ones, ones), Max(ones * 1000)}) {
    EXPECT_EQ(result.dtype(), DType::kBFloat16);
    EXPECT_THAT(Values<float>(Cast(result, DType::kFloat32)),
                ElementsAre(1000));
  }
  EXPECT_EQ((ones + Cast(ones, DType::kInt8)).dtype(), DType::kBFloat16);
  EXPECT_EQ((ones + Cast(ones, DType::kInt16)).dtype(), DType::kFloat32);
  EXPECT_EQ((ones + Cast(ones, DType::kFloat16)).dtype(), DType::kFloat32);
  EXPECT_EQ((ones * std::complex(0.0, 1.0)).dtype(), DType::kComplex64);
}

TEST_F(KernelTest, FloatsOutOfRangeBecomeDefinedIntegers) {
  const Tensor wild = Of<double>({NAN, 1e30, -1e30, -1.5});
  EXPECT_THAT(Values<int64_t>(Cast(wild, DType::kInt64)),
              ElementsAre(0, INT64_MAX, INT64_MIN, -1));
  EXPECT_THAT(Values<uint8_t>(Cast(wild, DType::kUInt8)),
              ElementsAre(0, 255, 0, 255));
}

TEST_F(KernelTest, AnyNonZeroByteIsTrue) {
  const std::vector<std::byte> bytes = {std::byte{2}, std::byte{0},
                                        std::byte{255}};
  const Tensor flags = session_.Upload(
      *HostTensor::Borrow(DType::kBool, {3}, bytes, nullptr), device_);
  EXPECT_THAT(Values<int64_t>(Sum(flags)), ElementsAre(2));
  EXPECT_THAT(Values<bool>(Equal(flags, true)), ElementsAre(true, false, true));
}

TEST_F(KernelTest, LongSumsStayAccurate) {
  const Tensor tenths = BroadcastTo(Of<float>({0.1F, 0.1F}), {1 << 20, 2});
  EXPECT_THAT(Values<float>(Sum(tenths, {0})),
              ElementsAre(0.1F * (1 << 20), 0.1F * (1 << 20)));
  EXPECT_NEAR(Values<double>(Sum(BroadcastTo(Of<double>({0.1}), {1 << 20})))[0],
              0.1 * (1 << 20), 1e-9);
}

TEST_F(KernelTest, MatMulReadsRepeatedRowsAndScalarsReachAllOfUInt64) {
  const Tensor rows = BroadcastTo(Of<float>({1, 2}), {2, 2});
  EXPECT_THAT(Values<float>(MatMul(rows, Transpose(rows))),
              ElementsAre(5, 5, 5, 5));
  EXPECT_THAT(Values<uint64_t>(Of<uint64_t>({0}) + UINT64_MAX),
              ElementsAre(UINT64_MAX));
}

}  // namespace
}  // namespace farhand::internal
