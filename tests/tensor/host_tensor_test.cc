#include "tensor/host_tensor.h"

#include <array>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(HostTensor, GivesItsValuesOnlyAsTheirOwnType) {
  ASSERT_OK_AND_ASSIGN(const HostTensor tensor,
                       HostTensor::FromVector<bool>({2}, {true, false}));
  EXPECT_THAT(*tensor.values<bool>(), testing::ElementsAre(true, false));
  EXPECT_ERROR(tensor.values<uint8_t>(), Code::kInvalidArgument,
               "holds bool, not uint8");
}

TEST(HostTensor, RefusesShapesThatDoNotFit) {
  const auto make = [](const Shape& shape) {
    return HostTensor::FromVector<float>(shape, {1, 2});
  };
  EXPECT_ERROR(make({3}), Code::kInvalidArgument,
               "float32(3,) takes 12 bytes, but 8");
  EXPECT_ERROR(make({-1, -2}), Code::kInvalidArgument, "negative");
  EXPECT_ERROR(make({0, INT64_MAX, INT64_MAX}), Code::kInvalidArgument,
               "too large");
  EXPECT_ERROR(make(Shape(33, 1)), Code::kInvalidArgument, "rank 33");
}

TEST(HostTensor, RefusesMisalignedMemoryAndUnknownDTypes) {
  alignas(4) const std::array<std::byte, 5> bytes = {};
  EXPECT_ERROR(HostTensor::Borrow(DType::kFloat32, {}, {&bytes[1], 4}, nullptr),
               Code::kInvalidArgument, "aligned to 4");
  EXPECT_ERROR(HostTensor::Borrow(DType{99}, {}, {bytes.data(), 1}, nullptr),
               Code::kInvalidArgument, "dtype number 99");
}

}  // namespace
}  // namespace farhand::internal
