#ifndef FARHAND_WORKER_COMPUTE_NUMBER_INPUT_H_
#define FARHAND_WORKER_COMPUTE_NUMBER_INPUT_H_

#include "absl/status/statusor.h"
#include "ops/op_def.h"
#include "proto/worker.pb.h"
#include "remote_mgr/tensor_handle.h"
#include "worker/context/session_context.h"

namespace farhand::internal {

// Checks the number in a signature of `op`, and makes it a ready tensor of rank
// 0 at `place`. Its buffer is immediate, so it costs a GPU no launch.
absl::StatusOr<HandlePtr> NumberHandle(const SessionContext& session,
                                       const OpDef& op,
                                       const v1::Signature::Number& encoded,
                                       const PlacePtr& place);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_NUMBER_INPUT_H_
