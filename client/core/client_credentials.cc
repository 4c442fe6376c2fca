#include "client/core/client_credentials.h"

#include <cstdlib>
#include <optional>
#include <string>

#include "base/errors.h"
#include "worker_cache/grpc/grpc_settings.h"

namespace farhand::internal {
namespace {

std::string OrFromEnvironment(const std::optional<std::string>& option,
                              const char* variable) {
  const char* const value = std::getenv(variable);
  return option.value_or(value != nullptr ? value : "");
}

}  // namespace

absl::StatusOr<Credentials> LoadCredentials(const ConnectOptions& options) {
  // If either `token` or `token_file` is set, both environment variables for
  // the token are ignored.
  const bool given =
      options.token.has_value() || options.token_file.has_value();
  const std::string token = given ? options.token.value_or("")
                                  : OrFromEnvironment({}, "FARHAND_TOKEN");
  const std::string token_file =
      given ? options.token_file.value_or("")
            : OrFromEnvironment({}, "FARHAND_TOKEN_FILE");
  FARHAND_ASSIGN_OR_RETURN(
      Credentials credentials,
      Credentials::Load(
          {token.empty() ? token_file : "",
           OrFromEnvironment(options.tls_ca, "FARHAND_TLS_CA"),
           OrFromEnvironment(options.tls_cert, "FARHAND_TLS_CERT"),
           OrFromEnvironment(options.tls_key, "FARHAND_TLS_KEY")}));
  if (credentials.uses_tls() && credentials.roots.empty())
    return Invalid("tls_cert needs tls_ca, by which to trust the workers");
  if (!token.empty()) {
    FARHAND_ASSIGN_OR_RETURN(credentials.token, CleanToken(token));
  }
  return credentials;
}

absl::Status WithCredentialsHint(const absl::Status& status,
                                 const Credentials& credentials) {
  if (!absl::IsUnavailable(status) || IsRefusedConnection(status))
    return status;
  return absl::UnavailableError(absl::StrCat(
      status.message(),
      credentials.uses_tls()
          ? "; if the worker is up, it may not use TLS, or may want a client "
            "certificate that its --tls_ca has signed"
          : "; if the worker is up and uses TLS, set tls_ca or "
            "FARHAND_TLS_CA"));
}

}  // namespace farhand::internal
