#include "tools/self_signed.h"

#include <fstream>

#include "base/errors.h"
#include "worker_cache/cluster/certificates.h"

namespace farhand::internal {

absl::StatusOr<std::unique_ptr<SelfSigned>> SelfSigned::Create() {
  FARHAND_ASSIGN_OR_RETURN(
      const Credentials credentials,
      NewSharedCertificate({Address::Family::kIPv4, "127.0.0.1"}));
  FARHAND_ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  std::unique_ptr<SelfSigned> made(new SelfSigned(std::move(folder)));
  if (!(std::ofstream(made->cert()) << credentials.certificate << std::flush) ||
      !(std::ofstream(made->key()) << credentials.key << std::flush))
    return absl::InternalError("cannot write to " + made->folder_.path());
  return made;
}

}  // namespace farhand::internal
