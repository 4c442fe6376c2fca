#include "examples/pca/local_check.h"

#include <lapacke.h>

#include <algorithm>
#include <vector>

#include "kernels/element.h"

namespace pca {
namespace {

std::vector<double> AsDoubles(const farhand::HostTensor& matrix) {
  namespace internal = farhand::internal;
  std::vector<double> values;
  internal::VisitDType(matrix.dtype(), [&]<typename T>() {
    const absl::Span<const T> elements = *matrix.values<T>();
    for (const T& element : elements)
      values.push_back(internal::Convert<double>(internal::Load(&element)));
  });
  return values;
}

}  // namespace

absl::StatusOr<Component> FindFirstComponentLocally(
    const farhand::HostTensor& matrix) {
  const auto rows = static_cast<lapack_int>(matrix.shape()[0]);
  const auto columns = static_cast<lapack_int>(matrix.shape()[1]);
  std::vector<double> values = AsDoubles(matrix);
  std::vector<double> mean(columns);
  for (size_t i = 0; i < values.size(); ++i)
    mean[i % columns] += values[i] / rows;
  for (size_t i = 0; i < values.size(); ++i) values[i] -= mean[i % columns];

  // Read as column-major it is the transpose, whose left singular vectors
  // overwrite it.
  std::vector<double> singular(std::min(rows, columns));
  std::vector<double> unused(singular.size());
  if (LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'O', 'N', columns, rows, values.data(),
                     columns, singular.data(), nullptr, 1, nullptr, 1,
                     unused.data()) != 0) {
    return absl::InternalError("the local singular value decomposition failed");
  }
  values.resize(columns);
  return Component{values, singular[0] * singular[0] / (rows - 1)};
}

}  // namespace pca
