// matmul. OpenBLAS reads the operands where they lie if it can; other layouts
// and dtypes go through the workspace a tile at a time.

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>

#include "base/status_macros.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/plans.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::cpu {
namespace {

enum class Output : uint8_t { kOverwrite, kAccumulate };

template <typename T, typename Gemm>
bool TryGemm(Gemm gemm, const MatrixProduct& product, Output output) {
  const auto& [m, n, k, a, b, c] = product;
  const std::optional<BlasLayout> left = BlasLayout::Of(a, m, k);
  const std::optional<BlasLayout> right = BlasLayout::Of(b, k, n);
  if (!left || !right) return false;
  const T alpha = 1;
  const T beta = output == Output::kAccumulate ? 1 : 0;
  const auto pass = [](const T& factor) {
    if constexpr (Complex<T>) {
      return &factor;
    } else {
      return factor;
    }
  };
  gemm(CblasRowMajor, left->transposed ? CblasTrans : CblasNoTrans,
       right->transposed ? CblasTrans : CblasNoTrans, static_cast<int>(m),
       static_cast<int>(n), static_cast<int>(k), pass(alpha),
       reinterpret_cast<const T*>(a.data), left->leading_dimension,
       reinterpret_cast<const T*>(b.data), right->leading_dimension, pass(beta),
       reinterpret_cast<T*>(c.data), static_cast<int>(n));
  return true;
}

// False if BLAS lacks the dtype or cannot read the layout.
bool TryBlas(const MatrixProduct& product, Output output) {
  switch (product.c.dtype) {
    case DType::kFloat32:
      return TryGemm<float>(cblas_sgemm, product, output);
    case DType::kFloat64:
      return TryGemm<double>(cblas_dgemm, product, output);
    case DType::kComplex64:
      return TryGemm<std::complex<float>>(cblas_cgemm, product, output);
    case DType::kComplex128:
      return TryGemm<std::complex<double>>(cblas_zgemm, product, output);
    default:
      return false;
  }
}

// For row-major uint64 matrices, whose wrapping suits every integer dtype.
void AccumulateIntegers(const MatrixProduct& product) {
  const auto* const a = reinterpret_cast<const uint64_t*>(product.a.data);
  const auto* const b = reinterpret_cast<const uint64_t*>(product.b.data);
  auto* __restrict const c = reinterpret_cast<uint64_t*>(product.c.data);
  const int64_t n = product.n;
  for (int64_t i = 0; i < product.m; ++i) {
    for (int64_t p = 0; p < product.k; ++p) {
      for (int64_t j = 0; j < n; ++j)
        c[i * n + j] += a[i * product.k + p] * b[p * n + j];
    }
  }
}

DType TileDType(DType dtype) {
  if (!IsInexact(dtype)) return DType::kUInt64;
  return ByteWidth(dtype) == 2 ? DType::kFloat32 : dtype;
}

absl::Status MultiplyInTiles(const MatrixProduct& whole,
                             const KernelCall& call) {
  DeviceResources& resources = call.resources;
  const DType dtype = TileDType(whole.c.dtype);
  const int64_t width = ByteWidth(dtype);
  const auto fitting = static_cast<int64_t>(
      std::sqrt(resources.workspace_limit() / (3 * width)));
  const int64_t side =
      std::min({fitting, int64_t{512}, std::max({whole.m, whole.n, whole.k})});
  const int64_t tile_bytes = side * side * width;
  FARHAND_ASSIGN_OR_RETURN(std::byte* const scratch,
                           resources.Workspace(3 * tile_bytes));

  for (int64_t row = 0; row < whole.m; row += side) {
    for (int64_t column = 0; column < whole.n; column += side) {
      const int64_t m = std::min(side, whole.m - row);
      const int64_t n = std::min(side, whole.n - column);
      const MatrixRef c = {scratch, dtype, n, 1};
      std::memset(c.data, 0, m * n * width);
      for (int64_t inner = 0; inner < whole.k; inner += side) {
        if (call.IsCancelled()) return absl::OkStatus();
        const int64_t k = std::min(side, whole.k - inner);
        const MatrixProduct tile = {m,
                                    n,
                                    k,
                                    {scratch + tile_bytes, dtype, k, 1},
                                    {scratch + 2 * tile_bytes, dtype, n, 1},
                                    c};
        Copy({m, k}, tile.a.AsArray(), whole.a.From(row, inner).AsArray());
        Copy({k, n}, tile.b.AsArray(), whole.b.From(inner, column).AsArray());
        if (!TryBlas(tile, Output::kAccumulate)) AccumulateIntegers(tile);
      }
      Copy({m, n}, whole.c.From(row, column).AsArray(), c.AsArray());
    }
  }
  return absl::OkStatus();
}

absl::Status MatMul(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const MatMulPlan plan(call);
  absl::Status status;
  plan.batch.ForEach(
      [&](const LoopNest::Offsets& offsets) {
        const MatrixProduct product = plan.At(offsets);
        if (product.k == 0 || !TryBlas(product, Output::kOverwrite)) {
          status.Update(MultiplyInTiles(product, call));
        }
      },
      call.cancelled);
  return status;
}

}  // namespace

void AddMatrixKernels(KernelTable& table) { table.emplace("matmul", MatMul); }

}  // namespace farhand::internal::cpu
