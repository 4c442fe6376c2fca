// Farhand's C++ API: what these headers declare in namespace farhand. Whatever
// is in farhand::internal, or in any other header, may change in any release.

#ifndef FARHAND_CLIENT_FARHAND_H_
#define FARHAND_CLIENT_FARHAND_H_

// IWYU pragma: begin_exports
#include "base/cancel_scope.h"
#include "base/status_macros.h"
#include "client/collectives.h"
#include "client/linalg.h"
#include "client/nn.h"
#include "client/ops.h"
#include "client/profile.h"
#include "client/session.h"
#include "client/tensor.h"
#include "ops/attrs.h"
#include "tensor/dtype.h"
#include "tensor/host_tensor.h"
#include "tensor/npy.h"
#include "tensor/shape.h"
#include "worker_cache/job.h"
#include "worker_cache/tune_process.h"
// IWYU pragma: end_exports

#endif  // FARHAND_CLIENT_FARHAND_H_
