// tests/python/linalg_test.py compares these ops with NumPy at length.

#include <complex>

#include "tests/support/tensors.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

class LinalgTest : public testing::Test {
 protected:
  void ExpectClose(const Tensor& actual, const Operand& expected) const {
    EXPECT_THAT(Values<double>(Max(Abs(actual - expected))),
                testing::ElementsAre(testing::Lt(1e-12)));
  }

  const Session session_ = ConnectEmbedded().value();
  const Device device_ = session_.devices()[0];
  const Tensor wide_ =
      session_.Upload(Host<double>({2, 3}, {1, 2, 0, -1, 3, 2}), device_);
  const Tensor gram_ = MatMul(wide_, Transpose(wide_));  // {5, 5}, {5, 14}.
};

TEST_F(LinalgTest, FactorsMultiplyOut) {
  for (const Tensor& x :
       {wide_, Transpose(wide_), wide_ * std::complex(1.0, 2.0)}) {
    for (const bool full : {false, true}) {
      const auto [q, r] = Qr(x, full);
      ExpectClose(MatMul(q, r), x);
      const auto [u, s, vh] = Svd(x, full);
      ExpectClose(
          MatMul(Slice(u, {{}, {.stop = 2}}) * s, Slice(vh, {{.stop = 2}})), x);
      ExpectClose(SvdVals(x), s);
    }
  }
  ExpectClose(MatMul(Cholesky(gram_), Cholesky(gram_, /*upper=*/true)), gram_);
  ExpectClose(MatMul(gram_, Solve(gram_, wide_)), wide_);
  ExpectClose(Inv(Inv(gram_)), gram_);
  ExpectClose(Det(BroadcastTo(gram_, {3, 2, 2})), 45);
  ExpectClose(Exp(SLogDet(gram_)[1]), 45);
}

TEST_F(LinalgTest, EigenvectorsAreScaledByTheirValues) {
  const auto [values, vectors] = Eigh(gram_);
  ExpectClose(MatMul(gram_, vectors), vectors * values);
  ExpectClose(EigValsH(gram_), values);
  const Tensor spiral = Slice(wide_, {{}, {.stop = 2}});  // 2 + i and 2 - i.
  const auto [pair, directions] = Eig(spiral);
  ExpectClose(MatMul(spiral, directions), directions * pair);
  ExpectClose(Abs(Imag(EigVals(spiral))), 1);
}

TEST_F(LinalgTest, EmptyMatricesAndBadOnes) {
  const Tensor empty = session_.Fill({2, 0, 0}, 0, DType::kFloat64, device_);
  ExpectClose(Det(empty), 1);
  ExpectClose(Sum(Svd(Slice(wide_, {{.stop = 0}}), /*full=*/true)[2]), 3);
  EXPECT_ERROR(Inv(gram_ * 0).Wait(kPatience), Code::kInvalidArgument, "inv on",
               "singular");
  EXPECT_ERROR(Svd(gram_ / 0)[2].Wait(kPatience), Code::kInvalidArgument,
               "infinity");
  EXPECT_ERROR(Eigh(wide_)[1].status(), Code::kInvalidArgument, "square");
}

}  // namespace
}  // namespace farhand::internal
