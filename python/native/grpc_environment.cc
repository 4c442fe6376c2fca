// Gives the extension's gRPC an environment of its own, by taking the place of
// the function through which it reads the process's. So it is tuned without a
// change to the host program, whose own GRPC_* settings do not reach it. The
// wheel renames this symbol with all of gRPC's, so no other copy sees it.

#include <optional>
#include <string>

#include "worker_cache/grpc/grpc_settings.h"

namespace grpc_core {

std::optional<std::string> GetEnv(const char* name) {
  for (const auto& [tuned, value] : farhand::internal::kGrpcEnvironment) {
    if (std::string_view(name) == tuned) return value;
  }
  return std::nullopt;
}

}  // namespace grpc_core
