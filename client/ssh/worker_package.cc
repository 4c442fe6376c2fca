#include "client/ssh/worker_package.h"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/own_binary.h"
#include "client/process/child_process.h"
#include "worker_cache/ssh/handshake.h"

namespace farhand::internal {
namespace {

std::string OwnWorkerProgram() {
  const std::filesystem::path folder =
      std::filesystem::path(OwnBinary()).parent_path();
  // From the farhand command, the Python package, and the bundle's library.
  for (const char* const place : {".", "bin", "../bin"}) {
    const std::filesystem::path program = folder / place / "farhand-worker";
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0)
      return program.lexically_normal();
  }
  return "farhand-worker";
}

absl::StatusOr<std::string> OutputOfWorker(std::string_view command) {
  const std::string program = OwnWorkerProgram();
  const absl::Time deadline = absl::Now() + absl::Minutes(2);
  FARHAND_ASSIGN_OR_RETURN(
      const std::unique_ptr<ChildProcess> child,
      ChildProcess::Start({program, std::string(command)}, "this host"));
  absl::StatusOr<std::string> output = child->ReadToEnd(deadline);
  if (output.ok() && !output->empty() && child->AwaitExit(deadline) == 0)
    return output;
  return absl::UnavailableError(
      absl::StrCat(Quote(program), " failed", child->LastWords()));
}

absl::StatusOr<std::string_view> Remembered(std::optional<std::string>& output,
                                            std::string_view command) {
  if (output.has_value()) return *output;
  absl::StatusOr<std::string> fresh = OutputOfWorker(command);
  if (fresh.ok()) return output.emplace(*std::move(fresh));
  return WithContext(
      "the host has no compatible farhand-worker on its PATH, and this host "
      "has none to copy there",
      fresh.status());
}

}  // namespace

absl::StatusOr<std::string_view> WorkerPackage::Digest() {
  return Remembered(digest_, kSshDigestCommand);
}

absl::StatusOr<std::string_view> WorkerPackage::Archive() {
  return Remembered(archive_, kSshPackCommand);
}

}  // namespace farhand::internal
