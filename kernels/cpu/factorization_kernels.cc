// Each routine factors one matrix, whose elements are double or complex double.

#include <algorithm>
#include <cmath>
#include <complex>

// NOLINTBEGIN(bugprone-macro-parentheses): LAPACK's way to choose these types.
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(bugprone-macro-parentheses)
#include <lapacke.h>

#include "base/errors.h"
#include "kernels/cpu/blas_access.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/lapack_batch.h"
#include "kernels/functors/comparison.h"
#include "ops/op_def.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::cpu {
namespace {

using Complex128 = std::complex<double>;

// Calls LAPACK's real or complex routine, as T says.
template <typename T, typename... Arguments>
int Lapack(auto real, auto complex, Arguments... arguments) {
  if constexpr (Complex<T>) {
    return complex(LAPACK_COL_MAJOR, arguments...);
  } else {
    return real(LAPACK_COL_MAJOR, arguments...);
  }
}

absl::Status Unfactorable(std::string_view why) {
  return Tagged(Mistake::kLinearAlgebra, Invalid(why));
}

absl::Status Outcome(int info,
                     std::string_view failure = "it did not converge") {
  if (info == LAPACK_WORK_MEMORY_ERROR)
    return absl::ResourceExhaustedError("out of memory for LAPACK's workspace");
  return info == 0 ? absl::OkStatus() : Unfactorable(failure);
}

// The iterative routines may never end on anything else.
template <typename T>
absl::Status CheckFinite(const Matrix<T>& a) {
  bool finite = true;
  a.ForEach(
      [&](int, int, T element) { finite &= functors::IsFinite()(element); });
  return finite ? absl::OkStatus()
                : Unfactorable("the matrix holds an infinity or NaN");
}

template <typename T>
void KeepTriangle(const Matrix<T>& a, bool upper) {
  a.ForEach([&](int row, int column, T& element) {
    if (upper ? row > column : row < column) element = 0;
  });
}

bool Flag(const LapackBatch& batch, std::string_view name) {
  return FindScalarAttr<bool>(batch.attrs(), name).value_or(false);
}

struct Cholesky {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    const bool upper = Flag(batch, "upper");
    FARHAND_RETURN_IF_ERROR(
        Outcome(Lapack<T>(LAPACKE_dpotrf_work, LAPACKE_zpotrf_work,
                          upper ? 'U' : 'L', a.rows, a.data, a.leading),
                "the matrix is not positive definite"));
    KeepTriangle(a, upper);
    batch.Write(0, a);
    return absl::OkStatus();
  }
};

// Returns whether the matrix is regular.
template <typename T>
bool FactorLu(const Matrix<T>& a, const Matrix<int>& pivots) {
  return Lapack<T>(LAPACKE_dgetrf_work, LAPACKE_zgetrf_work, a.rows, a.rows,
                   a.data, a.leading, pivots.data) == 0;
}

// solve, and with one input inv.
struct Solve {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    const bool inverts = batch.num_inputs() == 1;
    FARHAND_ASSIGN_OR_RETURN(
        const Matrix<T> b,
        inverts ? batch.New<T>(a.rows, a.rows) : batch.Read<T>(1));
    FARHAND_ASSIGN_OR_RETURN(const auto pivots, batch.New<int>(a.rows));
    if (inverts) b.SetToIdentity();
    if (!FactorLu(a, pivots)) return Unfactorable("the matrix is singular");
    Lapack<T>(LAPACKE_dgetrs_work, LAPACKE_zgetrs_work, 'N', a.rows, b.columns,
              a.data, a.leading, pivots.data, b.data, b.leading);
    batch.Write(0, b);
    return absl::OkStatus();
  }
};

// det, and with two outputs slogdet.
struct Determinant {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    FARHAND_ASSIGN_OR_RETURN(const auto pivots, batch.New<int>(a.rows));
    const bool regular = FactorLu(a, pivots);
    T sign = regular ? 1 : 0;
    double logarithm = regular ? 0 : -HUGE_VAL;
    for (int i = 0; regular && i < a.rows; ++i) {
      sign *= (pivots(i) == i + 1 ? 1.0 : -1.0) * functors::Sign()(a(i, i));
      logarithm += std::log(std::abs(a(i, i)));
    }
    if (batch.num_outputs() == 2) batch.WriteScalar(1, logarithm);
    batch.WriteScalar(
        0, batch.num_outputs() == 2 ? sign : sign * std::exp(logarithm));
    return absl::OkStatus();
  }
};

struct Qr {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    const int m = a.rows;
    const int k = std::min(m, a.columns);
    const int inner = Flag(batch, "full") ? m : k;
    FARHAND_ASSIGN_OR_RETURN(const auto q, batch.New<T>(m, inner));
    FARHAND_ASSIGN_OR_RETURN(const auto tau, batch.New<T>(k));
    // Blocks of up to 32 columns; the least that it needs is one.
    FARHAND_ASSIGN_OR_RETURN(
        const auto work, batch.New<T>(std::max({inner, a.columns, 32 * k, 1})));
    Lapack<T>(LAPACKE_dgeqrf_work, LAPACKE_zgeqrf_work, m, a.columns, a.data,
              a.leading, tau.data, work.data, work.rows);
    std::copy_n(a.data, int64_t{m} * k, q.data);
    Lapack<T>(LAPACKE_dorgqr_work, LAPACKE_zungqr_work, m, inner, k, q.data,
              q.leading, tau.data, work.data, work.rows);
    KeepTriangle(a, /*upper=*/true);
    batch.Write(0, q);
    batch.Write(1, a.Corner(inner, a.columns));
    return absl::OkStatus();
  }
};

// svd, and with one output svdvals.
struct Svd {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    FARHAND_RETURN_IF_ERROR(CheckFinite(a));
    const char job = batch.num_outputs() == 1 ? 'N'
                     : Flag(batch, "full")    ? 'A'
                                              : 'S';
    const int k = std::min(a.rows, a.columns);
    const auto inner = [&](int side) {
      return job == 'N' ? 0 : job == 'A' ? side : k;
    };
    FARHAND_ASSIGN_OR_RETURN(const auto u, batch.New<T>(a.rows, inner(a.rows)));
    FARHAND_ASSIGN_OR_RETURN(const auto s, batch.New<double>(k));
    FARHAND_ASSIGN_OR_RETURN(const auto vh,
                             batch.New<T>(inner(a.columns), a.columns));
    if (k == 0) {
      u.SetToIdentity();
      vh.SetToIdentity();
    } else {
      FARHAND_RETURN_IF_ERROR(Outcome(Lapack<T>(
          LAPACKE_dgesdd, LAPACKE_zgesdd, job, a.rows, a.columns, a.data,
          a.leading, s.data, u.data, u.leading, vh.data, vh.leading)));
    }
    batch.Write(job == 'N' ? 0 : 1, s);
    if (job == 'N') return absl::OkStatus();
    batch.Write(0, u);
    batch.Write(2, vh);
    return absl::OkStatus();
  }
};

// eigh, and with one output eigvalsh. They read the lower triangle.
struct Eigh {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    KeepTriangle(a, /*upper=*/false);
    FARHAND_RETURN_IF_ERROR(CheckFinite(a));
    const bool vectors = batch.num_outputs() == 2;
    FARHAND_ASSIGN_OR_RETURN(const auto values, batch.New<double>(a.rows));
    FARHAND_RETURN_IF_ERROR(
        Outcome(Lapack<T>(LAPACKE_dsyevd, LAPACKE_zheevd, vectors ? 'V' : 'N',
                          'L', a.rows, a.data, a.leading, values.data)));
    batch.Write(0, values);
    if (vectors) batch.Write(1, a);
    return absl::OkStatus();
  }
};

// eig, and with one output eigvals.
struct Eig {
  template <typename T>
  static absl::Status Run(LapackBatch& batch, const Matrix<T>& a) {
    FARHAND_RETURN_IF_ERROR(CheckFinite(a));
    const int side = batch.num_outputs() == 2 ? a.rows : 0;
    FARHAND_ASSIGN_OR_RETURN(const auto values, batch.New<Complex128>(a.rows));
    FARHAND_ASSIGN_OR_RETURN(const auto vectors,
                             batch.New<Complex128>(side, side));
    FARHAND_RETURN_IF_ERROR(Find(batch, a, values, vectors));
    batch.Write(0, values);
    if (side > 0) batch.Write(1, vectors);
    return absl::OkStatus();
  }

  static absl::Status Find(LapackBatch& /*batch*/, const Matrix<Complex128>& a,
                           const Matrix<Complex128>& values,
                           const Matrix<Complex128>& vectors) {
    return Outcome(LAPACKE_zgeev(
        LAPACK_COL_MAJOR, 'N', vectors.rows > 0 ? 'V' : 'N', a.rows, a.data,
        a.leading, values.data, nullptr, 1, vectors.data, vectors.leading));
  }

  static absl::Status Find(LapackBatch& batch, const Matrix<double>& a,
                           const Matrix<Complex128>& values,
                           const Matrix<Complex128>& vectors) {
    FARHAND_ASSIGN_OR_RETURN(const auto parts, batch.New<double>(a.rows, 2));
    FARHAND_ASSIGN_OR_RETURN(const auto packed,
                             batch.New<double>(vectors.rows, vectors.rows));
    FARHAND_RETURN_IF_ERROR(Outcome(
        LAPACKE_dgeev(LAPACK_COL_MAJOR, 'N', vectors.rows > 0 ? 'V' : 'N',
                      a.rows, a.data, a.leading, &parts(0, 0), &parts(0, 1),
                      nullptr, 1, packed.data, packed.leading)));
    for (int i = 0; i < a.rows; ++i) values(i) = {parts(i, 0), parts(i, 1)};
    // A conjugate pair shares two columns: the real part, then the imaginary.
    vectors.ForEach([&](int row, int column, Complex128& element) {
      element = packed(row, column);
      if (parts(column, 1) > 0 && column + 1 < a.rows)
        element.imag(packed(row, column + 1));
      if (parts(column, 1) < 0 && column > 0)
        element = std::conj(vectors(row, column - 1));
    });
    return absl::OkStatus();
  }
};

template <typename Routine, typename T>
absl::Status FactorEach(const KernelCall& call) {
  for (LapackBatch batch(call); batch.Next();) {
    FARHAND_ASSIGN_OR_RETURN(const Matrix<T> a, batch.Read<T>(0));
    constexpr int64_t kWorthThreads = 256 * int64_t{256};
    const BlasAccess blas(
        int64_t{a.rows} * a.columns >= kWorthThreads ? call.team.size() : 1);
    FARHAND_RETURN_IF_ERROR(Routine::Run(batch, a));
  }
  return absl::OkStatus();
}

template <typename Routine>
absl::Status Factor(const KernelCall& call) {
  if (std::ranges::all_of(call.outputs, [](const StridedTensor& output) {
        return output.spec.elements() == 0;
      }))
    return absl::OkStatus();
  return KindOf(call.inputs[0]->dtype()) == Kind::kComplex
             ? FactorEach<Routine, Complex128>(call)
             : FactorEach<Routine, double>(call);
}

}  // namespace

void AddFactorizationKernels(KernelTable& table) {
  table.insert({{"cholesky", Factor<Cholesky>},
                {"solve", Factor<Solve>},
                {"inv", Factor<Solve>},
                {"det", Factor<Determinant>},
                {"slogdet", Factor<Determinant>},
                {"qr", Factor<Qr>},
                {"svd", Factor<Svd>},
                {"svdvals", Factor<Svd>},
                {"eigh", Factor<Eigh>},
                {"eigvalsh", Factor<Eigh>},
                {"eig", Factor<Eig>},
                {"eigvals", Factor<Eig>}});
}

}  // namespace farhand::internal::cpu
