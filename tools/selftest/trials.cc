#include "tools/selftest/trials.h"

#include "tensor/dtype_kind.h"
#include "tools/selftest/checks.h"

namespace farhand::internal {
namespace {

// The parameters are on both sides of each sampler's change of method. Some are
// out of range, and must give the same result on every device too.
std::vector<Trial> RandomTrials(const OpDef& op, const Operands& with) {
  const Tensor& a = with.a;
  const Tensor seed =
      Slice(Cast(with.indices, DType::kUInt64), {{.start = 2, .step = -2}});
  if (op.name == "_random_check") {
    const Tensor corner = Slice(with.square, {{.stop = 1}, {.stop = 1}});
    return {{{seed, Greater(Reshape(corner, {}), 0)}}};
  }
  Attrs attrs = {{"shape", a.shape()}};
  if (HasAttr(op, "dtype")) attrs.insert({"dtype", a.dtype()});
  if (op.min_inputs == 1) return {{{seed}, attrs}};
  // Unlike Exp() or Pow(), products have the same bits on every device.
  const Tensor cube = a * a * a * 8;
  const Tensor wide = cube * cube * cube * cube;
  if (op.min_inputs == 2) return {{{seed, a}, attrs}, {{seed, wide}, attrs}};
  if (op.name == "_random_binomial") {
    return {{{seed, Abs(with.indices), with.b}, attrs},
            {{seed, Cast(wide, DType::kInt64), Abs(with.b) / 2}, attrs}};
  }
  // With the second count, a quarter of all tries are refused.
  const Tensor low = Cast(a, DType::kInt64);
  return {{{seed, low, Cast(with.b, DType::kInt64)}, attrs},
          {{seed, low, with.indices + (int64_t{3} << 61)}, attrs}};
}

// Or 0 if that cannot be learned, which the op will then report.
int64_t NonzeroCount(const Tensor& mask) {
  const absl::StatusOr<HostTensor> count =
      Sum(NotEqual(mask, false)).Fetch(kCheckTimeout);
  return count.ok() ? count->values<int64_t>()->front() : 0;
}

// For the ops of ops/index_ops.cc, and empty for any other.
std::vector<Trial> SubscriptTrials(std::string_view name,
                                   const Operands& with) {
  const auto& [device, a, b, indices, square] = with;
  const int64_t rows = a.shape()[0];
  const int64_t columns = a.shape()[1];
  const auto transposed = [&] {
    return Attrs{{"shape", Shape{columns, rows}},
                 {"strides", Shape{-1, columns}},
                 {"offset", columns - 1}};
  };
  const auto first_two_rows = [&] {
    return Cast(Less(Reshape(Slice(with.indices, {{.stop = rows > 0 ? 3 : 0}}),
                             {-1, 1}),
                     0),
                DType::kUInt8);
  };
  const auto number = [&] {
    return Reshape(Slice(with.square, {{.stop = 1}, {.stop = 1}}), {});
  };
  if (name == "_pick") {
    return {{{a, first_two_rows(), Cast(indices, DType::kInt16)}},
            {{Transpose(a), indices}}};
  }
  if (name == "_place" || name == "_maximum_at" || name == "_minimum_at") {
    return {{{a, Transpose(b), indices}, transposed()},
            {{a, number(), Cast(indices, DType::kInt32), first_two_rows()},
             transposed()}};
  }
  if (name.ends_with("_at")) {
    // Zeros and ones give the same result in any order.
    const auto bits = [](const Tensor& x) {
      return Cast(Equal(x, false), x.dtype());
    };
    return {{{bits(a), Transpose(bits(b)), indices}, transposed()}};
  }
  if (name == "_nonzero") return {{{a}, {{"count", NonzeroCount(a)}}}};
  if (name == "_compress") {
    const Tensor sparse = Equal(b, false);
    return {{{a, b}, {{"count", NonzeroCount(b)}}},
            {{a, sparse}, {{"count", NonzeroCount(sparse)}}}};
  }
  if (name == "_place_where") {
    const Tensor values = Slice(Reshape(a, {-1}), {{.stop = NonzeroCount(b)}});
    return {{{a, Slice(values, {{.step = -1}}), Transpose(b)}, transposed()},
            {{a, number(), Transpose(b)}, transposed()}};
  }
  if (name == "_bincount") {
    const Tensor spread = Abs(indices) * 97;
    // Whole weights add up to the same in any order.
    const Tensor weights = Cast(indices, DType::kFloat64);
    return {{{Cast(Reshape(a, {-1}), DType::kUInt8)}, {{"length", 256}}},
            {{spread}, {{"length", 97 * columns + 1}}},
            {{spread, weights}, {{"length", 97 * columns + 1}}}};
  }
  return {};
}

}  // namespace

std::vector<Trial> Trials(const OpDef& op, const Operands& with) {
  const auto& [device, a, b, indices, square] = with;
  const std::string_view name = op.name;
  const int64_t rows = a.shape()[0];
  const int64_t columns = a.shape()[1];
  const Tensor row = Slice(Reshape(b, {-1}), {{.stop = columns}});
  if (IsRandom(op)) return RandomTrials(op, with);
  if (name == "irfft") return {{{a}, {{"axis", 1}, {"n", 2 * columns - 1}}}};
  std::vector<Trial> trials = SubscriptTrials(name, with);
  if (!trials.empty()) return trials;
  if (name == "cast") {
    for (const DType dtype : kAllDTypes)
      trials.push_back({{a}, {{"dtype", dtype}}});
    return trials;
  }
  if (name == "fill")
    return {{{}, {{"shape", a.shape()}, {"dtype", a.dtype()}, {"value", 3}}}};
  if (name == "where") {
    const Tensor condition = Equal(a, false);
    return {{{condition, a, b}}, {{condition, a}, {}, /*number_at=*/2}};
  }
  if (name == "matmul") {
    const Tensor three_rows = Slice(b, {{.stop = 3}});
    const Tensor batch = Reshape(a, {rows, 1, columns});
    return {{{a, Transpose(b)}},
            {{batch, Transpose(three_rows)}},
            {{batch, Reshape(b, {rows, columns, 1})}},
            {{Reshape(three_rows, {-1, 1, 1, columns}),
              Reshape(a, {rows, columns, 1})}}};
  }
  if (name == "gather")
    return {{{a, indices}, {{"axis", 1}}},
            {{Transpose(a), indices}},
            {{Reshape(a, {columns, rows}), indices}}};
  if (name == "scatter") return {{{a, b, indices}, {{"axis", 1}}}};
  if (name == "as_strided" || name == "assign" || name == kCombineOp) {
    Attrs backwards_column = {{"shape", Shape{rows}},
                              {"strides", Shape{-columns}},
                              {"offset", rows * columns - 2}};
    if (name == "as_strided") return {{{Reshape(a, {-1})}, backwards_column}};
    if (name == kCombineOp)
      backwards_column.insert({{"op", 0}, {"dtype", a.dtype()}});
    return {
        {{a, Reshape(Slice(b, {{}, {.stop = 1}}), {-1})}, backwards_column}};
  }
  if (name == "searchsorted") {
    const Tensor sorted = Sort(Reshape(a, {-1}));
    return {{{sorted, b}}, {{sorted, a}, {{"right", true}}}};
  }
  // Devices agree on the order of a partition only if it has every rank.
  if (HasAttr(op, "ranks")) {
    return {{{Slice(a, {{}, {.stop = 3}})},
             {{"axis", 1}, {"ranks", Shape{0, 1, 2}}}}};
  }
  if (name == "layer_norm") {
    const Tensor column = Reshape(Slice(b, {{}, {.stop = 1}}), {-1});
    const Tensor number =
        Reshape(Slice(square, {{.stop = 1}, {.start = 1, .stop = 2}}), {});
    return {{{a, column, column}, {{"axis", 0}, {"epsilon", 1e-5}}},
            {{a, number, number}, {{"axis", 1}, {"epsilon", 0.5}}},
            {{a, row, row}, {{"axis", 1}, {"epsilon", 1e-5}}}};
  }
  if (name == "top_k") {
    return {{{a}, {{"axis", 1}, {"k", 2}}},
            {{a}, {{"axis", 0}, {"k", 5}}},
            {{a}, {{"axis", 1}, {"k", columns}}}};
  }
  // An integer's exponent may not be negative, as Abs() of the lowest one is.
  if (name == "pow")
    return {{{a, IsInteger(a.dtype()) ? Maximum(Abs(b), 0) : b}}};
  if (op.uses_lapack) return {{std::vector(op.min_inputs, square)}};
  if (name == "concat") return {{{a, b}}, {{a, b, a}, {{"axis", 1}}}};
  if (name == "slice")
    return {{{a},
             {{"starts", Shape{1, -2}},
              {"stops", Shape{99, 0}},
              {"steps", Shape{2, -3}}}}};
  if (name == "transpose") return {{{a}, {{"axes", Shape{1, 0}}}}};
  if (name == "reshape") return {{{a}, {{"shape", Shape{-1}}}}};
  if (name == "broadcast_to")
    return {{{a}, {{"shape", Shape{2, rows, columns}}}}};
  // A long product overflows sooner or later, according to its order.
  if (name == "prod")
    return {{{Slice(a, {{.stop = 5}})}, {{"axes", Shape{0}}}}};
  if (name == "cumulative_prod")
    return {{{Slice(a, {{.stop = 5}})}, {{"axis", 0}}}};
  if (HasAttr(op, "axes"))
    return {{{a}}, {{a}, {{"axes", Shape{0}}}}, {{a}, {{"axes", Shape{1}}}}};
  if (HasAttr(op, "descending"))
    return {{{a}, {{"axis", 1}}}, {{a}, {{"axis", 0}, {"descending", true}}}};
  if (HasAttr(op, "axis"))
    return {{{a}, {{"axis", 0}}},
            {{a}, {{"axis", 1}}},
            {{Reshape(a, {-1})}, {{"axis", 0}}}};
  if (op.min_inputs == 2) {
    return {{{a, b}},
            {{a, Slice(b, {{}, {.stop = 1}})}},
            {{a, row}},
            {{a}, {}, /*number_at=*/static_cast<int>(rows % 2)}};
  }
  // The second starts off a 16-byte boundary.
  return {{{a}}, {{Slice(Reshape(a, {-1}), {{.start = 1}})}}};
}

}  // namespace farhand::internal
