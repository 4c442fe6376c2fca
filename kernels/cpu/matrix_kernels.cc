// matmul. OpenBLAS reads the operands where they lie if it can; other layouts
// and dtypes go through the workspace a tile at a time.

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>

#include "absl/container/fixed_array.h"
#include "base/parallel_for.h"
#include "base/status_macros.h"
#include "kernels/cpu/blas_access.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/simd.h"
#include "kernels/plans.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::cpu {
namespace {

enum class Output : uint8_t { kOverwrite, kAccumulate };

// The rows and columns of the output that one thread computes at a time: as
// large as they can be, since each block packs its operands anew, but enough to
// go round and none too long.
struct ProductBlocks {
  // In multiplications. The longest takes about a tenth of a second.
  static constexpr double kShortest = 1 << 20;
  static constexpr double kLongest = 0x1p32;

  ProductBlocks(const MatrixProduct& product, int threads)
      : m(product.m), n(product.n), rows(m), columns(n) {
    while (true) {
      const double work =
          static_cast<double>(rows * columns) * static_cast<double>(product.k);
      int64_t& side = rows > columns ? rows : columns;
      if (!(work > kLongest && side > 2048) &&
          !(count() < threads && work > kShortest && side > 32))
        break;
      side = (side + 31) / 32 * 16;
    }
    depth = std::max<int64_t>(static_cast<int64_t>(kLongest) / (rows * columns),
                              512);
  }

  int64_t across() const { return (n + columns - 1) / columns; }
  int64_t count() const { return (m + rows - 1) / rows * across(); }

  const int64_t m;
  const int64_t n;
  int64_t rows;
  int64_t columns;
  int64_t depth;  // Of one call, so that a cancellation is noticed in between.
};

template <typename T, typename Gemm>
bool TryGemm(Gemm gemm, const MatrixProduct& product, Output output,
             Team team) {
  const auto& [m, n, k, a, b, c] = product;
  const std::optional<BlasLayout> left = BlasLayout::Of(a, m, k);
  const std::optional<BlasLayout> right = BlasLayout::Of(b, k, n);
  if (!left || !right) return false;
  const auto pass = [](const T& factor) {
    if constexpr (Complex<T>) {
      return &factor;
    } else {
      return factor;
    }
  };
  const auto part = [](int64_t most, int64_t remaining) {
    return static_cast<int>(std::min(most, remaining));
  };
  const ProductBlocks blocks(product, team.size());
  ParallelFor(team, blocks.count(), 1, [&](int64_t block, int64_t /*end*/) {
    const int64_t row = block / blocks.across() * blocks.rows;
    const int64_t column = block % blocks.across() * blocks.columns;
    const BlasAccess blas;
    for (int64_t inner = 0; inner < k && !team.IsCancelled();
         inner += blocks.depth) {
      const T alpha = 1;
      const T beta = output == Output::kAccumulate || inner > 0 ? 1 : 0;
      gemm(CblasRowMajor, left->transposed ? CblasTrans : CblasNoTrans,
           right->transposed ? CblasTrans : CblasNoTrans,
           part(blocks.rows, m - row), part(blocks.columns, n - column),
           part(blocks.depth, k - inner), pass(alpha),
           reinterpret_cast<const T*>(a.From(row, inner).data),
           left->leading_dimension,
           reinterpret_cast<const T*>(b.From(inner, column).data),
           right->leading_dimension, pass(beta),
           reinterpret_cast<T*>(c.From(row, column).data), static_cast<int>(n));
    }
  });
  return true;
}

// out = vector times `matrix`. This is bound by memory, so OpenBLAS would
// lose time by packing the matrix first.
template <simd::Lane T>
bool TryVectorProduct(const T* vector, const MatrixRef& matrix, int64_t depth,
                      int64_t width, T* out, Team team) {
  const simd::Loops<T>& loops = simd::Loops<T>::Get();
  const T* const data = reinterpret_cast<const T*>(matrix.data);
  // Sums in the dtype itself, which longer ones would outgrow.
  constexpr int64_t kDeepest = 1 << 14;
  if (depth > kDeepest) return false;
  // A broadcast matrix can be endless, and is left to what can be cancelled.
  if (matrix.row_stride == 1 && (width == 1 || matrix.column_stride >= depth)) {
    ParallelFor(team, width, GrainOf(depth), [&](int64_t begin, int64_t end) {
      loops.times_columns(vector, data + begin * matrix.column_stride,
                          matrix.column_stride, depth, end - begin,
                          out + begin);
    });
    return true;
  }
  constexpr int64_t kWidest = 1 << 14;
  if (matrix.column_stride != 1 || width > kWidest) return false;
  // Each share is whole rows, which lie together.
  constexpr int64_t kMostShares = 16;
  const int64_t rows =
      (std::max(GrainOf(width), depth / kMostShares) + 7) / 8 * 8;
  absl::FixedArray<T> partial((depth - 1) / rows * width);
  ParallelFor(team, depth, rows, [&](int64_t begin, int64_t end) {
    loops.times_rows(vector + begin, data + begin * matrix.row_stride,
                     matrix.row_stride, end - begin, width,
                     begin == 0 ? out : &partial[(begin / rows - 1) * width]);
  });
  if (team.IsCancelled()) return true;
  for (const T* share = partial.begin(); share != partial.end(); share += width)
    std::transform(out, out + width, share, out, std::plus());
  return true;
}

template <simd::Lane T>
bool TryVectorProduct(const MatrixProduct& product, Team team) {
  const auto& [m, n, k, a, b, c] = product;
  if (c.dtype != kDTypeOf<T>) return false;
  T* const out = reinterpret_cast<T*>(c.data);
  if (m == 1 && a.column_stride == 1)
    return TryVectorProduct(reinterpret_cast<const T*>(a.data), b, k, n, out,
                            team);
  return n == 1 && b.row_stride == 1 &&
         TryVectorProduct(reinterpret_cast<const T*>(b.data),
                          {a.data, a.dtype, a.column_stride, a.row_stride}, k,
                          m, out, team);
}

// False if BLAS lacks the dtype or cannot read the layout.
bool TryBlas(const MatrixProduct& product, Output output, Team team) {
  switch (product.c.dtype) {
    case DType::kFloat32:
      return TryGemm<float>(cblas_sgemm, product, output, team);
    case DType::kFloat64:
      return TryGemm<double>(cblas_dgemm, product, output, team);
    case DType::kComplex64:
      return TryGemm<std::complex<float>>(cblas_cgemm, product, output, team);
    case DType::kComplex128:
      return TryGemm<std::complex<double>>(cblas_zgemm, product, output, team);
    default:
      return false;
  }
}

// For row-major uint64 matrices, whose wrapping suits every integer dtype.
void AccumulateIntegers(const MatrixProduct& product, Team team) {
  const auto* const a = reinterpret_cast<const uint64_t*>(product.a.data);
  const auto* const b = reinterpret_cast<const uint64_t*>(product.b.data);
  auto* __restrict const c = reinterpret_cast<uint64_t*>(product.c.data);
  const int64_t n = product.n;
  ParallelFor(team, product.m, GrainOf(n * product.k),
              [=, k = product.k](int64_t i, int64_t end) {
                for (; i < end; ++i) {
                  for (int64_t p = 0; p < k; ++p) {
                    for (int64_t j = 0; j < n; ++j)
                      c[i * n + j] += a[i * k + p] * b[p * n + j];
                  }
                }
              });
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
        if (call.team.IsCancelled()) return absl::OkStatus();
        const int64_t k = std::min(side, whole.k - inner);
        const MatrixProduct tile = {m,
                                    n,
                                    k,
                                    {scratch + tile_bytes, dtype, k, 1},
                                    {scratch + 2 * tile_bytes, dtype, n, 1},
                                    c};
        Copy({m, k}, tile.a.AsArray(), whole.a.From(row, inner).AsArray());
        Copy({k, n}, tile.b.AsArray(), whole.b.From(inner, column).AsArray());
        if (!TryBlas(tile, Output::kAccumulate, call.team))
          AccumulateIntegers(tile, call.team);
      }
      Copy({m, n}, whole.c.From(row, column).AsArray(), c.AsArray());
    }
  }
  return absl::OkStatus();
}

bool TryWhereItLies(const MatrixProduct& product, Team team) {
  return product.k > 0 && (TryVectorProduct<float>(product, team) ||
                           TryVectorProduct<double>(product, team) ||
                           TryBlas(product, Output::kOverwrite, team));
}

absl::Status MatMul(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const MatMulPlan plan(call);
  const int64_t count = plan.batch.iterations();
  // The products differ only in where they start, so one tells for all.
  if (!TryWhereItLies(plan.first, call.team)) {
    absl::Status status;
    plan.batch.ForEach(
        [&](const LoopNest::Offsets& at) {
          status.Update(MultiplyInTiles(plan.At(at), call));
        },
        call.team.cancelled);
    return status;
  }
  // A product that is larger than this takes all cores by itself.
  constexpr int64_t kSmall = 1 << 21;
  const int64_t size = std::min(plan.first.m * plan.first.n, kSmall) *
                       std::min(plan.first.k, kSmall);
  const Team alone = call.team.WithoutHelpers();
  const Team within = size >= kSmall ? call.team : alone;
  ParallelFor(size >= kSmall ? alone : call.team, count - 1,
              std::max(GrainOf(size), count / 1024),
              [&](int64_t begin, int64_t end) {
                plan.batch.ForEachIn(
                    begin + 1, end + 1,
                    [&](const LoopNest::Offsets& at) {
                      TryWhereItLies(plan.At(at), within);
                    },
                    call.team.cancelled);
              });
  return absl::OkStatus();
}

}  // namespace

void AddMatrixKernels(KernelTable& table) { table.emplace("matmul", MatMul); }

}  // namespace farhand::internal::cpu
