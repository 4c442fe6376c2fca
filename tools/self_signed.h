#ifndef FARHAND_TOOLS_SELF_SIGNED_H_
#define FARHAND_TOOLS_SELF_SIGNED_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/session.h"
#include "tools/temporary_folder.h"

namespace farhand::internal {

// A throwaway certificate for 127.0.0.1 that is its own authority, in a private
// folder that goes with this object. For trying TLS out on loopback.
class SelfSigned {
 public:
  static absl::StatusOr<std::unique_ptr<SelfSigned>> Create();

  std::string cert() const { return folder_.path() + "/cert.pem"; }
  std::string key() const { return folder_.path() + "/key.pem"; }

  // For mutual TLS.
  std::vector<std::string> WorkerFlags() const {
    return {"--tls_cert=" + cert(), "--tls_key=" + key(), "--tls_ca=" + cert()};
  }
  ConnectOptions ClientOptions() const {
    return {
        .token = "", .tls_ca = cert(), .tls_cert = cert(), .tls_key = key()};
  }

 private:
  explicit SelfSigned(TemporaryFolder folder) : folder_(std::move(folder)) {}

  const TemporaryFolder folder_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SELF_SIGNED_H_
