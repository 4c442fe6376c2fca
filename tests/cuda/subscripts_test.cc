// What the self-test leaves out of the kernels for indices and masks: bad data,
// and masks of many shares.

#include <numeric>
#include <string_view>
#include <vector>

#include "tensor/strided_tensor.h"
#include "tests/cuda/on_stand_in.h"
#include "tests/support/tensors.h"

namespace farhand::internal {
namespace {

class Subscripts : public OnStandIn {
 protected:
  Tensor Run(std::string_view op, const std::vector<Tensor>& tensors,
             const Attrs& attrs, const Device& on) const {
    const std::vector<Operand> inputs(tensors.begin(), tensors.end());
    return session.Call(op, inputs, attrs, on).value().front();
  }

  Tensor Vector(std::vector<int32_t> values) const {
    const int64_t size = std::ssize(values);
    return session.Upload(Host<int32_t>({size}, std::move(values)), cpu);
  }

  static Attrs Whole(const Shape& shape) {
    return {
        {"shape", shape}, {"strides", RowMajorStrides(shape)}, {"offset", 0}};
  }
};

TEST_F(Subscripts, MasksHaveMoreSharesThanABlockHasThreads) {
  std::vector<int32_t> numbers(70'001);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<int64_t> chosen;
  for (int32_t& number : numbers) {
    if (number % 7 < 2) chosen.push_back(number);
    number = number % 7 < 2 ? 1 : 0;
  }
  EXPECT_EQ(Values<int64_t>(Run("_nonzero", {Vector(numbers)},
                                {{"count", std::ssize(chosen)}}, gpu)),
            chosen);
}

TEST_F(Subscripts, AMaskThatChoosesAnotherCountFailsTheOp) {
  const Tensor x = Vector({5, 0, 7});
  for (const Device& on : {cpu, gpu}) {
    for (const Tensor& result :
         {Run("_nonzero", {x}, {{"count", 1}}, on),
          Run("_compress", {x, x}, {{"count", 3}}, on),
          Run("_place_where", {x, Vector({1}), x}, Whole({3}), on)}) {
      EXPECT_ERROR(result.Wait(kPatience), Code::kInvalidArgument,
                   "chooses 2 elements");
    }
  }
}

TEST_F(Subscripts, ABadIndexNamesItsOwnAxis) {
  const Tensor x = session.Fill({2, 3}, 1, DType::kInt32, cpu);
  const Tensor good = Vector({0, 1});
  const Tensor bad = Vector({2, -4});
  for (const Device& on : {cpu, gpu}) {
    for (const Tensor& result :
         {Run("_pick", {x, good, bad}, {}, on),
          Run("_place", {x, good, good, bad}, Whole({2, 3}), on),
          Run("_add_at", {x, good, good, bad}, Whole({2, 3}), on)}) {
      EXPECT_ERROR(result.Wait(kPatience), Code::kOutOfRange, "index -4",
                   "size 3");
    }
  }
}

TEST_F(Subscripts, ANumberWithNoBinFailsTheCount) {
  for (const Device& on : {cpu, gpu}) {
    EXPECT_ERROR(Run("_bincount", {Vector({1, -1})}, {{"length", 2}}, on)
                     .Wait(kPatience),
                 Code::kInvalidArgument, "negative");
    EXPECT_ERROR(
        Run("_bincount", {Vector({1, 2})}, {{"length", 2}}, on).Wait(kPatience),
        Code::kInvalidArgument, "beyond the 2 bins");
  }
}

}  // namespace
}  // namespace farhand::internal
