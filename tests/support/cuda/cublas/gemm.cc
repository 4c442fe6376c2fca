#include "tests/support/cuda/cublas/gemm.h"

#include <algorithm>
#include <concepts>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/cuda/ptx/narrow_floats.h"

namespace farhand::internal::stand_in {
namespace {

// A 16-bit float, which is summed as a float32.
template <ptx::Type kType>
struct Narrow {
  explicit Narrow(float value) : bits(ptx::RoundToNarrowFloat(value, kType)) {}
  explicit operator float() const { return ptx::WidenNarrowFloat(bits, kType); }

  uint16_t bits;
};

// Calls visitor<Stored, Sum>(), if cuBLAS multiplies `type`.
template <typename Visitor>
void VisitType(cudaDataType type, Visitor visitor) {
  using Complex64 = std::complex<float>;
  using Complex128 = std::complex<double>;
  switch (type) {
    case CUDA_R_16F:
      return visitor.template operator()<Narrow<ptx::kF16>, float>();
    case CUDA_R_16BF:
      return visitor.template operator()<Narrow<ptx::kBF16>, float>();
    case CUDA_R_32F:
      return visitor.template operator()<float, float>();
    case CUDA_R_64F:
      return visitor.template operator()<double, double>();
    case CUDA_C_32F:
      return visitor.template operator()<Complex64, Complex64>();
    case CUDA_C_64F:
      return visitor.template operator()<Complex128, Complex128>();
    default:
      return;
  }
}

template <typename Sum>
Sum ScalarAs(std::complex<double> value) {
  if constexpr (std::floating_point<Sum>) {
    return static_cast<Sum>(value.real());
  } else {
    return static_cast<Sum>(value);
  }
}

int64_t IndexOf(const Matrices& of, int64_t row, int64_t column) {
  return of.transposed ? row * of.leading_dimension + column
                       : column * of.leading_dimension + row;
}

template <typename Stored>
absl::StatusOr<Stored*> Locate(const Matrices& of, int64_t batch,
                               ptx::GlobalMemory& memory) {
  if (of.rows == 0 || of.columns == 0) return nullptr;
  const uint64_t address = reinterpret_cast<uint64_t>(of.data) +
                           batch * of.batch_stride * sizeof(Stored);
  const uint64_t bytes =
      (IndexOf(of, of.rows - 1, of.columns - 1) + 1) * sizeof(Stored);
  const bool aligned = address % sizeof(Stored) == 0;
  if (std::byte* const data = memory.Resolve(address, bytes);
      data != nullptr && aligned)
    return reinterpret_cast<Stored*>(data);
  return absl::InternalError(
      absl::StrCat("a matrix of ", bytes, " bytes at 0x", absl::Hex(address),
                   ": ", aligned ? memory.problem() : "misaligned"));
}

template <typename Stored, typename Sum>
absl::Status Multiply(const Gemm& gemm, int64_t batch,
                      ptx::GlobalMemory& memory) {
  FARHAND_ASSIGN_OR_RETURN(const Stored* const a,
                           Locate<Stored>(gemm.a, batch, memory));
  FARHAND_ASSIGN_OR_RETURN(const Stored* const b,
                           Locate<Stored>(gemm.b, batch, memory));
  FARHAND_ASSIGN_OR_RETURN(Stored* const c,
                           Locate<Stored>(gemm.c, batch, memory));
  const int64_t rows = gemm.a.rows;
  const int64_t depth = gemm.a.columns;
  std::vector<Sum> packed(rows * depth);
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t row = 0; row < rows; ++row)
      packed[k * rows + row] = static_cast<Sum>(a[IndexOf(gemm.a, row, k)]);
  }
  for (int64_t column = 0; column < gemm.c.columns; ++column) {
    std::vector<Sum> sums(rows);
    for (int64_t k = 0; k < depth; ++k) {
      const auto factor = static_cast<Sum>(b[IndexOf(gemm.b, k, column)]);
      for (int64_t row = 0; row < rows; ++row)
        sums[row] += packed[k * rows + row] * factor;
    }
    for (int64_t row = 0; row < rows; ++row) {
      Stored& result = c[IndexOf(gemm.c, row, column)];
      Sum value = sums[row];
      if (gemm.alpha != 1.0) value *= ScalarAs<Sum>(gemm.alpha);
      if (gemm.beta != 0.0)
        value += ScalarAs<Sum>(gemm.beta) * static_cast<Sum>(result);
      result = static_cast<Stored>(value);
    }
  }
  return absl::OkStatus();
}

}  // namespace

cublasStatus_t Gemm::Validate(cublasComputeType_t compute_type) const {
  for (const Matrices& each : {a, b, c}) {
    if (each.rows < 0 || each.columns < 0 ||
        each.leading_dimension <
            std::max<int64_t>(1, each.transposed ? each.columns : each.rows))
      return CUBLAS_STATUS_INVALID_VALUE;
  }
  // With a stride of 0, the products of a batch would race to write one matrix.
  if (batches < 0 ||
      (batches > 1 && c.batch_stride == 0 && c.rows * c.columns > 0))
    return CUBLAS_STATUS_INVALID_VALUE;
  bool supported = false;
  VisitType(type, [&]<typename Stored, typename Sum>() {
    supported = compute_type == (sizeof(std::real(Sum())) == sizeof(double)
                                     ? CUBLAS_COMPUTE_64F
                                     : CUBLAS_COMPUTE_32F);
  });
  return supported ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

void Gemm::ReadScalars(const void* alpha_value, const void* beta_value) {
  VisitType(type, [&]<typename Stored, typename Sum>() {
    alpha = *static_cast<const Sum*>(alpha_value);
    beta = *static_cast<const Sum*>(beta_value);
  });
}

absl::Status Gemm::Run(ptx::GlobalMemory& memory) const {
  absl::Status status;
  VisitType(type, [&]<typename Stored, typename Sum>() {
    for (int64_t batch = 0; status.ok() && batch < batches; ++batch)
      status = Multiply<Stored, Sum>(*this, batch, memory);
  });
  return status;
}

}  // namespace farhand::internal::stand_in
