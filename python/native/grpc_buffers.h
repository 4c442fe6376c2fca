#ifndef FARHAND_PYTHON_NATIVE_GRPC_BUFFERS_H_
#define FARHAND_PYTHON_NATIVE_GRPC_BUFFERS_H_

#include <cstdint>

namespace farhand::internal {

// How many read buffers gRPC has taken from the extension's pool. The pool
// replaces a private function of gRPC, so an upgrade could bypass it without
// any error. A test watches this count for that.
int64_t PooledReadCount();

}  // namespace farhand::internal

#endif  // FARHAND_PYTHON_NATIVE_GRPC_BUFFERS_H_
