#ifndef FARHAND_CLIENT_CORE_NAME_CLIENT_H_
#define FARHAND_CLIENT_CORE_NAME_CLIENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/core/membership.h"
#include "client/core/op_issuer.h"
#include "client/core/tensor_factory.h"
#include "client/session.h"

namespace farhand::internal {

// Publishes tensors under names, and looks them up. Each worker has a table of
// names of its own, and this class makes the tables of a session's workers look
// like one. A call with several names is one atomic step on each worker. Every
// call blocks. Thread-safe.
class NameClient {
 public:
  NameClient(Dispatcher& dispatcher, const Membership& members,
             const TensorFactory& tensors, OpIssuer& ops)
      : dispatcher_(dispatcher),
        members_(members),
        tensors_(tensors),
        ops_(ops) {}

  // The tensors must all be on one worker.
  absl::Status Publish(const NamedTensors& tensors, absl::Time deadline);

  // These two fail with NotFound if any of the names is not published.
  absl::StatusOr<NamedTensors> Lookup(const std::vector<std::string>& names,
                                      absl::Time deadline);
  absl::Status Unpublish(const std::vector<std::string>& names,
                         absl::Time deadline);

  // The tensors whose names begin with `prefix`, in order of name.
  absl::StatusOr<std::vector<PublishedTensor>> List(const std::string& prefix,
                                                    absl::Time deadline);

 private:
  Dispatcher& dispatcher_;
  const Membership& members_;
  const TensorFactory& tensors_;
  OpIssuer& ops_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_NAME_CLIENT_H_
