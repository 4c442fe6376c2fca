#include "python/native/apply.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/errors.h"
#include "ops/placement.h"
#include "ops/registry.h"
#include "python/native/issue.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::python {

namespace {

bool IsComparison(std::string_view op) {
  constexpr std::array<std::string_view, 6> kOps = {
      "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"};
  return std::ranges::find(kOps, op) != kOps.end();
}

// The array whose device an op runs on, if there is any.
const Array* Anchor(absl::Span<const nb::handle> inputs) {
  const nb::handle* const anchor =
      PlacementAnchor(inputs, [](nb::handle input) {
        const Array* const array = AsArray(input);
        return array != nullptr ? &array->shape() : nullptr;
      });
  return anchor != nullptr ? AsArray(*anchor) : nullptr;
}

// An op's inputs as they are now, whatever other threads write later.
class Inputs {
 public:
  Inputs(std::string_view op, absl::Span<const nb::handle> objects) {
    tensors_.reserve(objects.size());  // The operands point into it.
    const Array* const anchor = Anchor(objects);
    const bool inexact =
        anchor != nullptr && (IsInexact(anchor->dtype()) || op == "divide");
    for (const nb::handle object : objects) {
      if (const Array* const array = AsArray(object)) {
        operands_.emplace_back(tensors_.emplace_back(array->Read()));
      } else if (const auto scalar = AsScalar(object, inexact)) {
        operands_.emplace_back(*scalar);
      } else {
        operands_.emplace_back(
            tensors_.emplace_back(AsArray(ToArray(object, anchor))->Read()));
      }
    }
    if (tensors_.empty() && !objects.empty())
      operands_[0] =
          tensors_.emplace_back(AsArray(ToArray(objects[0], nullptr))->Read());
  }

  absl::Span<const Tensor> tensors() const { return tensors_; }
  absl::Span<const Operand> operands() const { return operands_; }

 private:
  absl::InlinedVector<Tensor, 3> tensors_;
  absl::InlinedVector<Operand, 3> operands_;
};

// No dtype holds both uint64 and a signed one, yet NumPy compares them exactly.
bool NeedsExactComparison(std::string_view op, absl::Span<const Tensor> pair) {
  return pair.size() == 2 && pair[0].dtype() != pair[1].dtype() &&
         std::max(pair[0].dtype(), pair[1].dtype()) == DType::kUInt64 &&
         KindOf(std::min(pair[0].dtype(), pair[1].dtype())) == Kind::kSigned &&
         IsComparison(op);
}

Tensor CompareExactly(std::string_view op, const Tensor& a, const Tensor& b) {
  const Tensor negative = Less(a.dtype() == DType::kUInt64 ? b : a, 0);
  return Where(
      negative, binding::Apply(op, {a, b}),
      binding::Apply(op, {Cast(a, DType::kUInt64), Cast(b, DType::kUInt64)}));
}

Tensors ApplyAsGiven(std::string_view op, absl::Span<const nb::handle> objects,
                     const Attrs& attrs, const SessionDevice* device) {
  if (objects.empty() && device == nullptr)
    Raise(PyExc_ValueError, absl::StrCat(op, ": it needs at least one array"));
  const Inputs inputs(op, objects);
  const absl::Span<const Tensor> tensors = inputs.tensors();
  if (NeedsExactComparison(op, tensors))
    return {Issue([&] { return CompareExactly(op, tensors[0], tensors[1]); })};

  Tensors outputs = OrRaise(WithOrigin([&] {
    return device != nullptr ? binding::CallOn(*device->session, device->device,
                                               op, inputs.operands(), attrs)
                             : binding::Call(op, inputs.operands(), attrs);
  }));
  RaiseIfRefused(outputs[0]);
  return outputs;
}

// An int that the array's dtype cannot hold compares as an infinity does.
Tensors Compare(std::string_view op, std::array<nb::handle, 2> pair) {
  try {
    return ApplyAsGiven(op, pair, {}, nullptr);
  } catch (nb::python_error& error) {
    nb::handle& integer = pair[PyLong_Check(pair[1].ptr()) ? 1 : 0];
    if (!error.matches(PyExc_OverflowError) || !PyLong_Check(integer.ptr()))
      throw;
    const nb::float_ infinity(integer > nb::int_(0) ? HUGE_VAL : -HUGE_VAL);
    integer = infinity;
    return ApplyAsGiven(op, pair, {}, nullptr);
  }
}

// Raises unless an op's result can become the value of `array`.
void CheckResultFits(const Array& array, std::string_view op,
                     const TensorSpec& result) {
  if (KindOf(result.dtype) > KindOf(array.dtype())) {
    Raise(PyExc_TypeError,
          absl::StrCat(op, ": cannot write its ", DTypeName(result.dtype),
                       " result into an array of ", DTypeName(array.dtype())));
  }
  if (result.shape != array.shape()) {
    Raise(PyExc_ValueError,
          absl::StrCat(op, ": cannot write its result of shape ",
                       FormatShape(result.shape), " into an array of shape ",
                       FormatShape(array.shape())));
  }
}

// Whether `base ** exponent` is best done as `base * base`. Raises if the
// exponent is one that the base cannot take.
bool IsSquaring(const Array& base, nb::handle exponent) {
  if (!PyLong_Check(exponent.ptr())) return false;
  if (KindOf(base.dtype()) == Kind::kSigned && exponent < nb::int_(0))
    Raise(PyExc_ValueError, "integers cannot be raised to negative powers");
  return base.dtype() != DType::kBool && exponent.equal(nb::int_(2));
}

// `array op= other` with no temporary array. Returns false if that cannot be.
bool TryCombine(std::string_view op, Array& array, nb::handle other) {
  const Array* const source = AsArray(other);
  const bool itself = source != nullptr && array.IsSameView(*source);
  const std::optional<Scalar> scalar =
      source != nullptr
          ? std::nullopt
          : AsScalar(other, IsInexact(array.dtype()) || op == "divide");
  Tensor tensor;
  if (!scalar.has_value() && !itself)
    tensor = source != nullptr ? array.Apart(*source)
                               : AsArray(ToArray(other, &array))->Read();
  const Operand operand = scalar.has_value() ? Operand(*scalar)
                          : itself           ? array.Base()
                                             : tensor;

  const OpDef& definition = **FindOp(op);
  const DType dtype =
      binding::OperandDType(definition, {array.Base(), operand});
  const auto bring = [&](DType as) {
    return Issue([&, session = array.session(), device = array.device()] {
      return binding::Convert(session, operand, as, device);
    });
  };
  // As in NumPy, a number that does not fit is the first thing to be refused.
  if (scalar.has_value()) tensor = bring(dtype);
  const TensorSpec left = {dtype, array.shape()};
  const TensorSpec right = {
      dtype, source != nullptr ? source->shape() : tensor.shape()};
  const absl::StatusOr<OutputSpecs> result =
      definition.Infer({&left, &right}, {});
  OrRaise(WithContext(op, result.status()));
  CheckResultFits(array, op, result->front());
  // A negative exponent would be found only after some elements had changed.
  if (op == "pow" && KindOf(dtype) == Kind::kSigned && !scalar.has_value())
    return false;
  if (itself) return array.Combine(op, nullptr, dtype);

  const Tensor here = scalar.has_value() ? tensor : bring(tensor.dtype());
  return array.Combine(op, &here, dtype);
}

}  // namespace

Tensors Apply(std::string_view op, absl::Span<const nb::handle> inputs,
              const Attrs& attrs, const SessionDevice* device) {
  if (inputs.size() != 2) return ApplyAsGiven(op, inputs, attrs, device);
  if (IsComparison(op)) return Compare(op, {inputs[0], inputs[1]});
  if (const Array* const base = op == "pow" ? AsArray(inputs[0]) : nullptr;
      base != nullptr && IsSquaring(*base, inputs[1]))
    return ApplyAsGiven("multiply", {inputs[0], inputs[0]}, attrs, device);
  return ApplyAsGiven(op, inputs, attrs, device);
}

void ApplyInPlace(std::string_view op, nb::handle target, nb::handle other) {
  Array& array = *AsArray(target);
  array.version();  // Raises if it cannot be written.
  if (op == "pow" && IsSquaring(array, other))
    return ApplyInPlace("multiply", target, target);
  if (op != "matmul" && TryCombine(op, array, other)) return;

  // Another thread may write while this one waits for the window.
  for (bool done = false; !done;) {
    const uint64_t version = array.version();
    Tensor result = std::move(Apply(op, {target, other})[0]);
    CheckResultFits(array, op, {result.dtype(), result.shape()});
    if (const DType dtype = array.dtype(); result.dtype() != dtype)
      result = Issue([&] { return Cast(result, dtype); });
    done = array.WriteResult(result, version);
  }
}

}  // namespace farhand::internal::python
