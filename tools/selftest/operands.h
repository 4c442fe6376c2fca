// The inputs on which the self-test runs each op.

#ifndef FARHAND_TOOLS_SELFTEST_OPERANDS_H_
#define FARHAND_TOOLS_SELFTEST_OPERANDS_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/farhand.h"

namespace farhand::internal {

enum class Contents : uint8_t {
  kOrdinary,
  // Ordinary, but for a few NaNs and infinities.
  kSomeNotFinite,
  // The ends of the dtype's range, subnormals, ties and the like. Two operands
  // have every pair of them.
  kExtreme,
};

// How the elements lie in the tested device's memory.
enum class Placement : uint8_t {
  kRowMajor,
  kBackwardsByColumn,
  kEveryThird,  // So rows and columns both have odd strides.
};

struct Form {
  std::string_view name;
  int64_t rows;
  int64_t columns;
  Contents contents = Contents::kOrdinary;
  Placement placement = Placement::kRowMajor;
  bool only_along_axes = false;  // It is for the ops that take an axis.
  bool is_large = false;
};

inline constexpr auto kForms = std::to_array<Form>({
    {"empty", 0, 3},
    {"odd", 7, 37},
    {.name = "backwards",
     .rows = 33,
     .columns = 65,
     .placement = Placement::kBackwardsByColumn},
    {.name = "odd strides",
     .rows = 5,
     .columns = 19,
     .placement = Placement::kEveryThird},
    // In any dtype, its rows and columns are whole 16-byte vectors.
    {"aligned", 16, 48},
    {"not finite", 12, 40, Contents::kSomeNotFinite},
    {"extreme", 32, 32, Contents::kExtreme},
    // Kernels share out a row of this length among warps or blocks.
    {.name = "long", .rows = 2, .columns = 4500, .only_along_axes = true},
    {.name = "large", .rows = 257, .columns = 1031, .is_large = true},
});

// Matrices of one dtype and form, which are the same in every run.
struct Operands {
  static absl::StatusOr<Operands> Make(const Session& session,
                                       const Device& device, DType dtype,
                                       const Form& form);

  Operands OnDevice(const Device& to, Placement placement) const;

  Device device;
  Tensor a;
  Tensor b;
  Tensor indices;  // Of columns, with repeats.
  Tensor square;   // Positive definite, in any dtype.
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SELFTEST_OPERANDS_H_
