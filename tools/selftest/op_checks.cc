#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <random>

#include "base/errors.h"
#include "ops/registry.h"
#include "tensor/dtype_kind.h"
#include "tools/selftest/checks.h"

namespace farhand::internal {
namespace {

struct Form {
  std::string_view name;
  int64_t rows;
  int64_t columns;
  bool strided;
};
constexpr auto kForms = std::to_array<Form>({{"empty", 0, 3, false},
                                             {"odd", 7, 37, false},
                                             {"strided", 33, 65, true},
                                             {"large", 257, 1031, false}});

// One run of an op, on either device.
struct Trial {
  std::vector<Tensor> inputs;
  Attrs attrs;
};

// Random matrices of one dtype and form, the same on every device.
struct Operands {
  Operands OnDevice(const Device& to, const Form& form) const {
    const auto place = [&](const Tensor& tensor) {
      if (!form.strided) return tensor.To(to);
      const std::vector<Range> backwards = {{.step = -1}, {.step = -1}};
      return Slice(Transpose(Transpose(Slice(tensor, backwards)).To(to)),
                   backwards);
    };
    return {to, place(a), place(b), indices.To(to), place(square)};
  }

  Device device;
  Tensor a;
  Tensor b;
  Tensor indices;  // Of columns, with repeats.
  Tensor square;   // Positive definite, in any dtype.
};

absl::StatusOr<Operands> RandomOperands(const Subject& subject, DType dtype,
                                        const Form& form) {
  std::mt19937 random(1);
  const auto matrix = [&]() -> absl::StatusOr<Tensor> {
    std::vector<double> values(form.rows * form.columns);
    const double range = IsInteger(dtype) ? 100 : 2;
    for (double& value : values)
      value = random() % 8 == 0
                  ? 0
                  : std::uniform_real_distribution(-range, range)(random);
    FARHAND_ASSIGN_OR_RETURN(
        const HostTensor host,
        HostTensor::FromVector({form.rows, form.columns}, std::move(values)));
    const Tensor real = subject.session.Upload(host, subject.reference);
    return Cast(
        KindOf(dtype) == Kind::kComplex ? real * std::complex(0.6, 0.8) : real,
        dtype);
  };
  Operands operands = {subject.reference};
  FARHAND_ASSIGN_OR_RETURN(operands.a, matrix());
  FARHAND_ASSIGN_OR_RETURN(operands.b, matrix());
  std::vector<int64_t> indices(form.columns);
  for (int64_t& index : indices)
    index =
        std::uniform_int_distribution(-form.columns, form.columns - 1)(random);
  FARHAND_ASSIGN_OR_RETURN(
      const HostTensor host,
      HostTensor::FromVector({form.columns}, std::move(indices)));
  operands.indices = subject.session.Upload(host, subject.reference);
  FARHAND_ASSIGN_OR_RETURN(
      const HostTensor square,
      HostTensor::FromVector<int32_t>({3, 3}, {9, 2, 0, 2, 7, 1, 0, 1, 4}));
  operands.square = subject.session.Upload(square, subject.reference);
  operands.square = dtype == DType::kBool ? Greater(operands.square, 2)
                                          : Cast(operands.square, dtype);
  return operands;
}

// An op with no recipe of its own gets plain inputs, and fails the check if it
// takes none of them.
std::vector<Trial> Trials(const OpDef& op, const Operands& with) {
  const auto& [device, a, b, indices, square] = with;
  const std::string_view name = op.name;
  const auto has_attr = [&](std::string_view attr) {
    return std::ranges::count(op.attrs, attr, &AttrDef::name) > 0;
  };
  std::vector<Trial> trials;
  if (name == "cast") {
    for (const DType dtype : kAllDTypes)
      trials.push_back({{a}, {{"dtype", dtype}}});
    return trials;
  }
  if (name == "fill")
    return {{{}, {{"shape", a.shape()}, {"dtype", a.dtype()}, {"value", 3}}}};
  if (name == "where") return {{{Equal(a, false), a, b}}};
  if (name == "matmul")
    return {{{a, Transpose(b)}},
            {{Reshape(a, {a.shape()[0], 1, a.shape()[1]}),
              Transpose(Slice(b, {{.stop = 3}}))}}};
  if (name == "gather")
    return {{{a, indices}, {{"axis", 1}}}, {{Transpose(a), indices}}};
  if (name == "scatter") return {{{a, b, indices}, {{"axis", 1}}}};
  if (name == "as_strided" || name == "assign" || name == kCombineOp) {
    const int64_t rows = a.shape()[0];
    const int64_t columns = a.shape()[1];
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
  if (name == "layer_norm") {
    const Tensor column = Reshape(Slice(b, {{}, {.stop = 1}}), {-1});
    const Tensor number =
        Reshape(Slice(square, {{.stop = 1}, {.start = 1, .stop = 2}}), {});
    return {{{a, column, column}, {{"axis", 0}, {"epsilon", 1e-5}}},
            {{a, number, number}, {{"axis", 1}, {"epsilon", 0.5}}}};
  }
  if (name == "top_k") {
    return {{{a}, {{"axis", 1}, {"k", 2}}}, {{a}, {{"axis", 0}, {"k", 5}}}};
  }
  if (name == "pow") return {{{a, IsInteger(a.dtype()) ? Abs(b) : b}}};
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
    return {{{a}, {{"shape", Shape{2, a.shape()[0], a.shape()[1]}}}}};
  // A long product overflows sooner or later, according to its order.
  if (name == "prod")
    return {{{Slice(a, {{.stop = 5}})}, {{"axes", Shape{0}}}}};
  if (name == "cumulative_prod")
    return {{{Slice(a, {{.stop = 5}})}, {{"axis", 0}}}};
  if (has_attr("axes"))
    return {{{a}}, {{a}, {{"axes", Shape{0}}}}, {{a}, {{"axes", Shape{1}}}}};
  if (has_attr("descending"))
    return {{{a}, {{"axis", 1}}}, {{a}, {{"axis", 0}, {"descending", true}}}};
  if (has_attr("axis"))
    return {{{a}, {{"axis", 0}}},
            {{a}, {{"axis", 1}}},
            {{Reshape(a, {-1})}, {{"axis", 0}}}};
  // The second starts off a 16-byte boundary, or else broadcasts.
  if (op.min_inputs == 2) return {{{a, b}}, {{a, Slice(b, {{}, {.stop = 1}})}}};
  return {{{a}}, {{Slice(Reshape(a, {-1}), {{.start = 1}})}}};
}

absl::StatusOr<std::vector<Tensor>> Run(const Session& session, const OpDef& op,
                                        const Trial& trial,
                                        const Device& device) {
  return session.Call(
      op.name, std::vector<Operand>(trial.inputs.begin(), trial.inputs.end()),
      trial.attrs, device);
}

// Tight enough for float32 to show TF32.
double Tolerance(DType dtype) {
  if (PartWidth(dtype) == 2) return dtype == DType::kBFloat16 ? 1.6e-2 : 2e-3;
  return PartWidth(dtype) == 4 ? 1e-5 : 1e-12;
}

// `noise` is the size of the terms whose rounding may show in a result near 0.
absl::Status Compare(const Tensor& actual, const Tensor& expected,
                     double noise) {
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
  const bool inexact = IsInexact(got.dtype());
  for (size_t i = 0; i < x.size(); ++i) {
    const double error = std::abs(x[i] - y[i]) / (std::abs(y[i]) + noise);
    if (x[i] == y[i] ||
        (std::isnan(std::abs(x[i])) && std::isnan(std::abs(y[i]))) ||
        (inexact && error <= Tolerance(got.dtype())))
      continue;
    return absl::DataLossError(absl::StrCat("element ", i, " is ", x[i].real(),
                                            ", not ", y[i].real()));
  }
  return inexact ? absl::OkStatus()
                 : absl::DataLossError("the low bits differ");
}

}  // namespace

absl::StatusOr<std::string> CheckOps(const Subject& subject) {
  std::vector<int> runs(AllOps().size());
  int total = 0;
  int failures = 0;
  std::string report;
  for (const Form& form :
       absl::MakeSpan(kForms).first(kForms.size() - (subject.quick ? 1 : 0))) {
    for (const DType dtype : kAllDTypes) {
      FARHAND_ASSIGN_OR_RETURN(const Operands reference,
                               RandomOperands(subject, dtype, form));
      const Operands tested = reference.OnDevice(subject.device, form);
      for (size_t index = 0; index < runs.size(); ++index) {
        const OpDef& op = AllOps()[index];
        const std::vector<Trial> expected_trials = Trials(op, reference);
        const std::vector<Trial> trials = Trials(op, tested);
        for (size_t i = 0; i < trials.size(); ++i) {
          const auto expected =
              Run(subject.session, op, expected_trials[i], subject.reference);
          if (!expected.ok()) continue;  // The op's rule refuses these inputs.
          const auto actual =
              Run(subject.session, op, trials[i], subject.device);
          absl::Status status = actual.status();
          for (size_t j = 0; status.ok() && j < expected->size(); ++j) {
            status = Compare((*actual)[j], (*expected)[j],
                             op.name == "matmul" ? std::sqrt(form.columns) : 1);
          }
          ++runs[index];
          ++total;
          if (absl::IsDeadlineExceeded(status)) return status;
          if (!status.ok() && ++failures <= 20) {
            absl::StrAppend(&report, "\n    ", op.name, " #", i, ", ",
                            DTypeName(dtype), ", ", form.name, ": ",
                            status.message());
          }
        }
      }
    }
  }
  if (failures > 0)
    return absl::DataLossError(
        absl::StrCat(failures, " of ", total, " cases differ", report));
  if (const auto unrun = std::ranges::find(runs, 0); unrun != runs.end()) {
    return absl::InternalError(absl::StrCat(
        "there is no recipe for ", AllOps()[unrun - runs.begin()].name));
  }
  return absl::StrCat(runs.size(), " ops, ", total, " cases");
}

}  // namespace farhand::internal
