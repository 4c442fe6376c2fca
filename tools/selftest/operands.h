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

// Each level checks the forms of the levels before it too.
enum class Effort : uint8_t { kQuick, kAllButLarge, kFull };

struct Form {
  std::string_view name;
  int64_t rows;
  int64_t columns;
  Effort effort;
  Contents contents = Contents::kOrdinary;
  Placement placement = Placement::kRowMajor;
  bool only_along_axes = false;  // It is for the ops that take an axis.
};

inline constexpr auto kForms = std::to_array<Form>({
    {"empty", 0, 3, Effort::kQuick},
    {"odd", 7, 37, Effort::kQuick},
    {"backwards", 33, 65, Effort::kQuick, Contents::kOrdinary,
     Placement::kBackwardsByColumn},
    {"odd strides", 5, 19, Effort::kAllButLarge, Contents::kOrdinary,
     Placement::kEveryThird},
    // In any dtype, its rows and columns are whole 16-byte vectors.
    {"aligned", 16, 48, Effort::kAllButLarge},
    {"not finite", 12, 40, Effort::kAllButLarge, Contents::kSomeNotFinite},
    {"extreme", 32, 32, Effort::kAllButLarge, Contents::kExtreme},
    // Kernels share out a row of this length among warps or blocks.
    {"long", 2, 4500, Effort::kAllButLarge, Contents::kOrdinary,
     Placement::kRowMajor, /*only_along_axes=*/true},
    {"large", 257, 1031, Effort::kFull},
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
