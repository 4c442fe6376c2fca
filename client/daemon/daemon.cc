#include "client/daemon/daemon.h"

#include <csignal>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/errors.h"

namespace farhand::internal {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(60);

}  // namespace

absl::StatusOr<Daemon> Daemon::Start(const std::vector<std::string>& argv) {
  Daemon daemon;
  FARHAND_ASSIGN_OR_RETURN(daemon.process, Subprocess::Start(argv));
  const absl::StatusOr<std::string> line =
      daemon.process->ReadLine(absl::Now() + kPatience);
  if (!line.ok())
    return WithContext(Quote(argv[0]) + " did not start", line.status());
  std::string_view address = *line;
  if (!absl::ConsumePrefix(&address, "listening on ")) {
    return absl::InternalError(absl::StrCat(
        Quote(argv[0]), " printed ", Quote(*line), " instead of its address"));
  }
  daemon.address = address;
  return daemon;
}

absl::StatusOr<Daemon> Daemon::StartWorker(
    const std::string& program, const std::vector<std::string>& flags) {
  std::vector<std::string> argv = {program, "--listen=127.0.0.1:0"};
  argv.insert(argv.end(), flags.begin(), flags.end());
  return Start(argv);
}

absl::Status Daemon::Stop() const {
  process->Signal(SIGTERM);
  FARHAND_ASSIGN_OR_RETURN(const int status,
                           process->Wait(absl::Now() + kPatience));
  if (status == 0) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("the daemon at ", address, " exited with status ", status));
}

std::vector<std::string> AddressesOf(const std::vector<Daemon>& daemons) {
  std::vector<std::string> addresses;
  addresses.reserve(daemons.size());
  for (const Daemon& daemon : daemons) addresses.push_back(daemon.address);
  return addresses;
}

}  // namespace farhand::internal
