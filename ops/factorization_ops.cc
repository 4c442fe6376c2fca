// Ops that factor each matrix of a batch, through LAPACK.

#include <algorithm>
#include <limits>

#include "base/errors.h"
#include "ops/families.h"
#include "ops/promotion.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

// LAPACK counts in 32 bits, and the spectral routines' workspace is several
// times the matrix.
constexpr int64_t kLargestMatrix = std::numeric_limits<int32_t>::max();
constexpr int64_t kLargestSpectralMatrix = 1 << 28;

// A batch of m by n matrices.
struct Matrices {
  TensorSpec Each(const Shape& shape, DType element) const {
    TensorSpec spec = {element, batch};
    spec.shape.insert(spec.shape.end(), shape.begin(), shape.end());
    return spec;
  }
  TensorSpec Each(const Shape& shape) const { return Each(shape, dtype); }
  TensorSpec Reals(const Shape& shape) const {
    return Each(shape, RealDType(dtype));
  }
  TensorSpec Complexes(const Shape& shape) const {
    return Each(shape, Promote(dtype, DType::kComplex64));
  }
  int64_t k() const { return std::min(m, n); }

  DType dtype;
  Shape batch;
  int64_t m;
  int64_t n;
  bool full;  // The attribute of that name.
};

absl::Status CheckSize(int64_t rows, int64_t columns, int64_t limit) {
  if (std::max<int64_t>(rows, 1) <= limit / std::max<int64_t>(columns, 1))
    return absl::OkStatus();
  return Invalid("a matrix of shape ", FormatShape({rows, columns}),
                 " is above the limit of ", limit, " elements");
}

enum class Form : uint8_t { kAny, kSquare };

absl::StatusOr<Matrices> MatricesOf(const TensorSpec& input, const Attrs& attrs,
                                    Form form, int64_t limit) {
  const Shape& shape = input.shape;
  if (shape.size() < 2 ||
      (form == Form::kSquare && shape.end()[-2] != shape.back())) {
    return Tagged(Mistake::kLinearAlgebra,
                  Invalid("shape ", FormatShape(shape), " is not that of ",
                          form == Form::kSquare ? "square " : "", "matrices"));
  }
  Matrices x = {input.dtype, Shape(shape.begin(), shape.end() - 2),
                shape.end()[-2], shape.back(),
                FindScalarAttr<bool>(attrs, "full").value_or(false)};
  const int64_t side = std::max(x.m, x.n);
  FARHAND_RETURN_IF_ERROR(x.full ? CheckSize(side, side, limit)
                                 : CheckSize(x.m, x.n, limit));
  return x;
}

// LAPACK may wait for its own threads, so none of these counts as tiny.
double FactorizationCost(InputSpecs /*inputs*/, const Attrs& /*attrs*/,
                         const TensorSpec& /*output*/) {
  return std::numeric_limits<double>::infinity();
}

template <Form kForm, int64_t kLimit = kLargestMatrix, typename Outputs>
OpDef Factorization(std::string_view name, Outputs /*outputs*/,
                    std::string_view flag = "") {
  OpDef op = {.name = name,
              .operand_dtype = InexactOrFloat64,
              .rule = [](InputSpecs inputs,
                         const Attrs& attrs) -> absl::StatusOr<OutputSpecs> {
                FARHAND_ASSIGN_OR_RETURN(
                    const Matrices x,
                    MatricesOf(*inputs[0], attrs, kForm, kLimit));
                return Outputs()(x);
              },
              .uses_lapack = true,
              .cost = FactorizationCost};
  if (!flag.empty())
    op.attrs = {{flag, AttrDef::Type::kBool, /*required=*/false}};
  return op;
}

// The second input is a vector, or matrices whose batch axes broadcast.
absl::StatusOr<OutputSpecs> SolveRule(InputSpecs inputs, const Attrs& attrs) {
  FARHAND_ASSIGN_OR_RETURN(
      Matrices a, MatricesOf(*inputs[0], attrs, Form::kSquare, kLargestMatrix));
  const Shape& b = inputs[1]->shape;
  if (b.empty() || b[BatchOf(b).size()] != a.n) {
    return Invalid("the right side's shape ", FormatShape(b),
                   " does not suit matrices of ", a.n, " rows");
  }
  if (b.size() == 1) return OutputSpecs{a.Each({a.n})};
  FARHAND_RETURN_IF_ERROR(CheckSize(a.n, b.back(), kLargestMatrix));
  FARHAND_ASSIGN_OR_RETURN(a.batch, BroadcastShapes(a.batch, BatchOf(b)));
  return OutputSpecs{a.Each({a.n, b.back()})};
}

}  // namespace

std::vector<OpDef> FactorizationOps() {
  using X = const Matrices&;
  constexpr int64_t kSpectral = kLargestSpectralMatrix;
  const auto same = [](X x) { return OutputSpecs{x.Each({x.n, x.n})}; };
  const auto spectrum = [](X x) { return OutputSpecs{x.Reals({x.k()})}; };
  return {
      Factorization<Form::kSquare>("cholesky", same, "upper"),
      Factorization<Form::kSquare>("inv", same),
      Factorization<Form::kSquare>("det",
                                   [](X x) { return OutputSpecs{x.Each({})}; }),
      Factorization<Form::kSquare>(
          "slogdet", [](X x) { return OutputSpecs{x.Each({}), x.Reals({})}; }),
      Factorization<Form::kAny>(
          "qr",
          [](X x) {
            const int64_t inner = x.full ? x.m : x.k();
            return OutputSpecs{x.Each({x.m, inner}), x.Each({inner, x.n})};
          },
          "full"),
      Factorization<Form::kAny, kSpectral>(
          "svd",
          [](X x) {
            return OutputSpecs{x.Each({x.m, x.full ? x.m : x.k()}),
                               x.Reals({x.k()}),
                               x.Each({x.full ? x.n : x.k(), x.n})};
          },
          "full"),
      Factorization<Form::kAny, kSpectral>("svdvals", spectrum),
      Factorization<Form::kSquare, kSpectral>(
          "eigh",
          [](X x) { return OutputSpecs{x.Reals({x.n}), x.Each({x.n, x.n})}; }),
      Factorization<Form::kSquare, kSpectral>("eigvalsh", spectrum),
      Factorization<Form::kSquare, kSpectral>(
          "eig",
          [](X x) {
            return OutputSpecs{x.Complexes({x.n}), x.Complexes({x.n, x.n})};
          }),
      Factorization<Form::kSquare, kSpectral>(
          "eigvals", [](X x) { return OutputSpecs{x.Complexes({x.n})}; }),
      {.name = "solve",
       .min_inputs = 2,
       .max_inputs = 2,
       .operand_dtype = InexactOrFloat64,
       .rule = SolveRule,
       .uses_lapack = true,
       .cost = FactorizationCost},
  };
}

}  // namespace farhand::internal
