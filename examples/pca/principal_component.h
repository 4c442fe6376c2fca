// The first principal component of a matrix whose rows are split between two
// devices, by power iteration. It uses only the public API.

#ifndef FARHAND_EXAMPLES_PCA_PRINCIPAL_COMPONENT_H_
#define FARHAND_EXAMPLES_PCA_PRINCIPAL_COMPONENT_H_

#include <vector>

#include "absl/status/statusor.h"
#include "client/farhand.h"

namespace pca {

struct Component {
  std::vector<double> direction;  // Of length 1.
  double variance = 0;            // Of the rows, along it.
  int iterations = 0;
};

// `top` and `bottom` hold the rows, in any real dtype.
absl::StatusOr<Component> FindFirstComponent(const farhand::Session& session,
                                             const farhand::Tensor& top,
                                             const farhand::Tensor& bottom);

}  // namespace pca

#endif  // FARHAND_EXAMPLES_PCA_PRINCIPAL_COMPONENT_H_
