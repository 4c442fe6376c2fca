#ifndef FARHAND_OPS_OP_DEF_H_
#define FARHAND_OPS_OP_DEF_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/attrs.h"
#include "ops/custom_op.h"
#include "tensor/strided_tensor.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

inline constexpr int kMaxInputs = 1 << 16;
inline constexpr size_t kMaxOutputs = 256;

// No built-in op has such a name.
inline bool IsCustomOpName(std::string_view name) {
  return name.find('.') != std::string_view::npos;
}

// The internal op behind `x[region] op= y`. Its attribute "op" is an index into
// this list, which is part of the wire protocol and so may only grow.
inline constexpr std::string_view kCombineOp = "_combine";
inline constexpr auto kCombinableOps = std::to_array<std::string_view>(
    {"add", "subtract", "multiply", "divide", "floor_divide", "remainder",
     "pow", "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift",
     "bitwise_right_shift"});

using InputSpecs = absl::Span<const TensorSpec* const>;
using OutputSpecs = absl::InlinedVector<TensorSpec, 1>;

struct AttrDef {
  enum class Type : uint8_t { kBool, kInt, kScalar, kDType, kInts, kReal };

  std::string_view name;
  Type type;
  bool required = true;
};

// All that is true of an op on every device. It does no arithmetic.
struct OpDef {
  // Checks the attributes' names and types. Errors here and below do not name
  // the op; the caller knows where it was to run.
  absl::Status CheckAttrs(const Attrs& given) const;

  // Checks the inputs, already promoted, and returns valid specs. Requires that
  // CheckAttrs() has passed.
  absl::StatusOr<OutputSpecs> Infer(InputSpecs inputs,
                                    const Attrs& given) const;

  // Farhand issues such an op itself, and users never see its name.
  bool internal() const { return name.starts_with('_'); }
  // What errors and reports call it.
  std::string_view PublicName(const Attrs& given) const;

  std::string_view name;
  int min_inputs = 1;
  int max_inputs = 1;
  std::vector<AttrDef> attrs;

  // Kernels take one dtype. The client casts the inputs from `first_promoted`
  // on to operand_dtype(their common dtype). Null: it casts nothing.
  DType (*operand_dtype)(DType common) = nullptr;
  int first_promoted = 0;

  // The dtype and shape rule. Call it through Infer().
  absl::StatusOr<OutputSpecs> (*rule)(InputSpecs inputs,
                                      const Attrs& attrs) = nullptr;

  // For an op whose output shares its input's buffer: the output's layout. If
  // `may_copy`, it may give nothing, and the op's kernel runs instead.
  std::optional<Layout> (*view)(const StridedTensor& input, const Attrs& attrs,
                                const TensorSpec& output) = nullptr;
  bool may_copy = false;

  // The output is the first input with some elements replaced, and its kernels
  // can be given one buffer for both.
  bool updates_first_input = false;

  // Each element of the output comes from the same element of two inputs, so
  // its kernels can write over the first.
  bool combines_elements = false;

  // It runs only on the CPU, and needs working memory for one matrix.
  bool uses_lapack = false;

  // About how many element operations it takes. Null: as many as its inputs and
  // outputs have elements. It is asked only about what `rule` has accepted.
  double (*cost)(InputSpecs inputs, const Attrs& attrs,
                 const TensorSpec& output) = nullptr;

  // If set, its rule stands for `attrs` and `rule`.
  const CustomOp* custom = nullptr;
};

// Valid while `op` is.
absl::StatusOr<OpDef> DefineCustomOp(const CustomOp& op);

// Read attributes that CheckAttrs() has passed.
template <typename T>
const T* FindAttr(const Attrs& attrs, std::string_view name) {
  const auto found = attrs.find(name);
  return found == attrs.end() ? nullptr : std::get_if<T>(&found->second);
}

template <typename T>
std::optional<T> FindScalarAttr(const Attrs& attrs, std::string_view name) {
  const Scalar* const scalar = FindAttr<Scalar>(attrs, name);
  return scalar == nullptr ? std::nullopt
                           : std::optional(std::get<T>(scalar->value()));
}

}  // namespace farhand::internal

#endif  // FARHAND_OPS_OP_DEF_H_
