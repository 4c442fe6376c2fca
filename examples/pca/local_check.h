#ifndef FARHAND_EXAMPLES_PCA_LOCAL_CHECK_H_
#define FARHAND_EXAMPLES_PCA_LOCAL_CHECK_H_

#include "absl/status/statusor.h"
#include "client/farhand.h"
#include "examples/pca/principal_component.h"

namespace pca {

// The same component by another road: in this process, with LAPACK's singular
// value decomposition.
absl::StatusOr<Component> FindFirstComponentLocally(
    const farhand::HostTensor& matrix);

}  // namespace pca

#endif  // FARHAND_EXAMPLES_PCA_LOCAL_CHECK_H_
