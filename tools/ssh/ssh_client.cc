#include "tools/ssh/ssh_client.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "worker_cache/grpc/port_listener.h"
#include "worker_cache/ssh/handshake.h"
#include "worker_cache/ssh/tunnel.h"

namespace farhand::internal {
namespace {

// The IP address at which sshd was reached, with port 0. It is the best guess
// at where the session's other hosts reach this one. Loopback if it is unknown,
// or belongs to a proxy.
Address AddressOfLogin() {
  const std::vector<std::string> ends = absl::StrSplit(
      absl::NullSafeStringView(std::getenv("SSH_CONNECTION")), ' ');
  const std::string ip = ends.size() == 4 ? ends[2] : "";
  const absl::StatusOr<Address> address = Address::ParseForListening(
      absl::StrContains(ip, ':') ? "[" + ip + "]:0" : ip + ":0");
  if (address.ok() && address->family != Address::Family::kName &&
      PortListener::Bind(*address).ok())
    return *address;
  return {Address::Family::kIPv4, "127.0.0.1", 0};
}

absl::Status SetFlag(const std::string& name, std::string value) {
  absl::CommandLineFlag* const flag = absl::FindCommandLineFlag(name);
  if (flag == nullptr)
    return Invalid("there is no flag ", Quote(name), "; see --help");
  if (const char* const home = std::getenv("HOME");
      home != nullptr && (value == "~" || value.starts_with("~/")))
    value.replace(0, 1, home);
  std::string error;
  return flag->ParseFrom(value, &error) ? absl::OkStatus() : Invalid(error);
}

}  // namespace

absl::StatusOr<SshClient> SshClient::Greet() {
  // Nothing follows the line until the worker is ready, so none of the tunnel's
  // bytes end up in the stream's buffer.
  std::string line;
  std::getline(std::cin, line);
  FARHAND_ASSIGN_OR_RETURN(SshSettings settings, SshSettings::FromLine(line));

  SshClient client;
  client.credentials_ = std::move(settings.credentials);
  client.input_ = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  client.output_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // Once ssh is gone, a line of the log must not cut the shutdown short.
  std::signal(SIGPIPE, SIG_IGN);

  client.host_ = AddressOfLogin();
  settings.flags.try_emplace("listen", client.host_.ToString());
  // The client can run anything here already, so this gives it nothing new.
  if (TorchOptions::ForPython("python3").ok())
    settings.flags.try_emplace("torch", "python3");
  for (const auto& [name, value] : settings.flags)
    FARHAND_RETURN_IF_ERROR(SetFlag(name, value));
  FARHAND_ASSIGN_OR_RETURN(const Address listen, Address::ParseForListening(
                                                     settings.flags["listen"]));
  if (listen.host != "0.0.0.0" && listen.host != "::") client.host_ = listen;
  return client;
}

void SshClient::Configure(ServerOptions& options) const {
  options.worker.credentials = credentials_;
  options.advertised_host = host_;
  options.checks_connections = false;
}

absl::Status SshClient::Serve(const Server& server, absl::Duration lease,
                              Closure on_gone) const {
  FARHAND_ASSIGN_OR_RETURN(Address address, Address::Parse(server.address()));
  const std::string ready = absl::StrCat("\n", kSshPrefix, "ready ",
                                         absl::FormatDuration(lease), "\n");
  if (write(output_, ready.data(), ready.size()) != std::ssize(ready))
    return absl::ErrnoToStatus(errno, "cannot answer the client");
  StartThread("farhand-ssh", [input = input_, output = output_, lease,
                              address = std::move(address),
                              on_gone = std::move(on_gone)]() mutable {
    const absl::Status end =
        RunWorkerEndOfTunnel(input, output, lease, address);
    std::move(on_gone)();
    LOG_IF(WARNING, !absl::IsUnavailable(end)) << "stopping: " << end.message();
  }).detach();
  return absl::OkStatus();
}

}  // namespace farhand::internal
