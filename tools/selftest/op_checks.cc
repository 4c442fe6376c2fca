#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <optional>
#include <set>

#include "base/errors.h"
#include "ops/registry.h"
#include "tensor/dtype_kind.h"
#include "tools/selftest/checks.h"
#include "tools/selftest/operands.h"

namespace farhand::internal {
namespace {

// One run of an op, on either device.
struct Trial {
  std::vector<Tensor> inputs;
  Attrs attrs;
  // If set, the number 3 is one more input, at this index.
  std::optional<int> number_at;
};

bool HasAttr(const OpDef& op, std::string_view attr) {
  return std::ranges::count(op.attrs, attr, &AttrDef::name) > 0;
}

bool IsOneOf(const OpDef& op, absl::Span<const std::string_view> names) {
  return std::ranges::count(names, op.name) > 0;
}

bool IsRandom(const OpDef& op) { return op.name.starts_with("_random_"); }

bool Suits(const Form& form, const OpDef& op, DType dtype) {
  // A sampler with no "dtype" has one kernel, and its parameters are doubles.
  if (IsRandom(op) && !HasAttr(op, "dtype") && dtype != DType::kFloat64)
    return false;
  if (form.only_along_axes && !HasAttr(op, "axis") && !HasAttr(op, "axes"))
    return false;
  if (form.contents == Contents::kOrdinary) return true;
  // No GPU kernel computes on complex numbers. An infinite part makes a complex
  // product infinite or NaN, according to the library.
  if (KindOf(dtype) == Kind::kComplex || op.name.ends_with("fft")) return false;
  if (form.contents == Contents::kSomeNotFinite) return IsInexact(dtype);
  // Extreme floats cancel or overflow according to the order of the terms.
  // Integers wrap, to the same result in any order.
  if (IsOneOf(op, {"sum", "prod", "cumulative_sum", "cumulative_prod"}))
    return !IsInexact(dtype);
  return !IsOneOf(op, {"mean", "layer_norm", "matmul"});
}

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

// An op with no recipe of its own gets plain inputs, and fails the check if it
// takes none of them.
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

absl::StatusOr<std::vector<Tensor>> Run(const Session& session, const OpDef& op,
                                        const Trial& trial,
                                        const Device& device) {
  std::vector<Operand> inputs(trial.inputs.begin(), trial.inputs.end());
  if (trial.number_at) inputs.insert(inputs.begin() + *trial.number_at, 3);
  return session.Call(op.name, inputs, trial.attrs, device);
}

// Tight enough for float32 to show TF32.
double Tolerance(DType dtype) {
  if (PartWidth(dtype) == 2) return dtype == DType::kBFloat16 ? 1.6e-2 : 2e-3;
  return PartWidth(dtype) == 4 ? 1e-5 : 1e-12;
}

// The size of the terms whose rounding may show in a result near 0.
double Noise(const OpDef& op, const Form& form, DType operands, DType result) {
  if (op.name == "matmul") return std::sqrt(form.columns);
  // Sums are kept as doubles, so only a double shows the order of the terms.
  if (IsOneOf(op, {"sum", "cumulative_sum"}) && PartWidth(result) == 8)
    return std::sqrt(form.rows * form.columns);
  // Negative values wrap, so some weights and biases are that large.
  if (op.name == "layer_norm" && KindOf(operands) == Kind::kUnsigned)
    return std::ldexp(1, 8 * ByteWidth(operands));
  if (form.contents != Contents::kExtreme || op.uses_lapack) return 1;
  // So little that flushing subnormals to zero shows.
  if (result == DType::kFloat16) return 0x1p-14;
  return result == DType::kFloat64 ? 0x1p-1022 : 0x1p-126;
}

// CUDA's hypot may be off by two units in the last place, and one unit past the
// largest double is infinity.
bool RoundedUpToInfinity(const OpDef& op, double actual, double expected) {
  return op.name == "hypot" && expected == std::numeric_limits<double>::max() &&
         actual > expected;
}

absl::Status Compare(const OpDef& op, const Tensor& actual,
                     const Tensor& expected, double noise) {
  FARHAND_ASSIGN_OR_RETURN(const HostTensor got, actual.Fetch(kCheckTimeout));
  FARHAND_ASSIGN_OR_RETURN(const HostTensor wanted,
                           expected.Fetch(kCheckTimeout));
  if (got.bytes() == wanted.bytes()) return absl::OkStatus();

  using Wide = std::complex<double>;
  FARHAND_ASSIGN_OR_RETURN(
      const HostTensor got_wide,
      Cast(actual.To(expected.device()), DType::kComplex128)
          .Fetch(kCheckTimeout));
  FARHAND_ASSIGN_OR_RETURN(
      const HostTensor wanted_wide,
      Cast(expected, DType::kComplex128).Fetch(kCheckTimeout));
  const absl::Span<const Wide> x = *got_wide.values<Wide>();
  const absl::Span<const Wide> y = *wanted_wide.values<Wide>();
  // Random numbers must have the same bits.
  const bool inexact = IsInexact(got.dtype()) && !IsRandom(op);
  for (size_t i = 0; i < x.size(); ++i) {
    const double error = std::abs(x[i] - y[i]) / (std::abs(y[i]) + noise);
    if (x[i] == y[i] ||
        (std::isnan(std::abs(x[i])) && std::isnan(std::abs(y[i]))) ||
        RoundedUpToInfinity(op, x[i].real(), y[i].real()) ||
        (inexact && error <= Tolerance(got.dtype())))
      continue;
    return absl::DataLossError(absl::StrCat("element ", i, " is ", x[i].real(),
                                            ", not ", y[i].real()));
  }
  return inexact ? absl::OkStatus()
                 : absl::DataLossError("the low bits differ");
}

// How many cases ran, and which differed.
class Tally {
 public:
  void Add(const OpDef& op, std::string_view trial,
           const absl::Status& status) {
    ran_.insert(op.name);
    ++cases_;
    if (!status.ok() && ++failures_ <= 20)
      absl::StrAppend(&report_, "\n    ", op.name, " ", trial, ": ",
                      status.message());
  }

  absl::StatusOr<std::string> Summary(
      absl::Span<const OpDef* const> ops) const {
    if (failures_ > 0)
      return absl::DataLossError(
          absl::StrCat(failures_, " of ", cases_, " cases differ", report_));
    for (const OpDef* const op : ops) {
      if (!ran_.contains(op->name))
        return absl::InternalError(
            absl::StrCat("there is no recipe for ", op->name));
    }
    return absl::StrCat(ops.size(), " ops, ", cases_, " cases");
  }

 private:
  std::set<std::string_view> ran_;
  int cases_ = 0;
  int failures_ = 0;
  std::string report_;
};

// Fails only if the checks cannot go on.
absl::Status CheckForm(const Subject& subject,
                       absl::Span<const OpDef* const> ops, const Form& form,
                       DType dtype, Tally& tally) {
  FARHAND_ASSIGN_OR_RETURN(
      const Operands reference,
      Operands::Make(subject.session, subject.reference, dtype, form));
  const Operands tested = reference.OnDevice(subject.device, form.placement);
  for (const OpDef* const op : ops) {
    if (!Suits(form, *op, dtype)) continue;
    const std::vector<Trial> expected_trials = Trials(*op, reference);
    const std::vector<Trial> trials = Trials(*op, tested);
    for (size_t i = 0; i < trials.size(); ++i) {
      const auto expected =
          Run(subject.session, *op, expected_trials[i], subject.reference);
      if (!expected.ok()) continue;  // The op's rule refuses these inputs.
      const auto actual = Run(subject.session, *op, trials[i], subject.device);
      absl::Status status = actual.status();
      for (size_t j = 0; status.ok() && j < expected->size(); ++j) {
        status = Compare(*op, (*actual)[j], (*expected)[j],
                         Noise(*op, form, dtype, (*expected)[j].dtype()));
      }
      if (absl::IsDeadlineExceeded(status)) return status;
      tally.Add(*op,
                absl::StrCat("#", i, ", ", DTypeName(dtype), ", ", form.name),
                status);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> CheckSomeOps(const Subject& subject,
                                         absl::Span<const OpDef* const> ops,
                                         Effort effort) {
  Tally tally;
  for (const Form& form : kForms) {
    if (form.effort > effort) continue;
    for (const DType dtype : kAllDTypes)
      FARHAND_RETURN_IF_ERROR(CheckForm(subject, ops, form, dtype, tally));
  }
  return tally.Summary(ops);
}

absl::StatusOr<std::string> CheckAllOps(const Subject& subject, Effort effort) {
  std::vector<const OpDef*> ops;
  for (const OpDef& op : AllOps()) ops.push_back(&op);
  return CheckSomeOps(subject, ops, effort);
}

absl::StatusOr<std::string> CheckOps(const Subject& subject) {
  return CheckAllOps(subject, subject.quick ? Effort::kQuick : Effort::kFull);
}

}  // namespace farhand::internal
