#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <set>

#include "base/errors.h"
#include "ops/registry.h"
#include "tensor/dtype_kind.h"
#include "tools/selftest/checks.h"
#include "tools/selftest/operands.h"
#include "tools/selftest/trials.h"

namespace farhand::internal {
namespace {

bool IsOneOf(const OpDef& op, absl::Span<const std::string_view> names) {
  return std::ranges::count(names, op.name) > 0;
}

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
