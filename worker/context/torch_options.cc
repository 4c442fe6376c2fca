#include "worker/context/torch_options.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "base/own_binary.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {
namespace {

namespace fs = std::filesystem;

// Links are not followed, since a virtual environment's Python is one.
absl::StatusOr<std::string> FindProgram(std::string_view name) {
  const char* const path = std::getenv("PATH");
  std::vector<std::string> folders = {""};
  if (!absl::StrContains(name, '/') && path != nullptr)
    folders = absl::StrSplit(path, ':');
  for (const std::string& folder : folders) {
    std::error_code ignored;
    const fs::path file = fs::absolute(fs::path(folder) / name, ignored);
    if (fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0)
      return file.string();
  }
  return Invalid(Quote(name), " is not a program");
}

}  // namespace

absl::StatusOr<TorchOptions> TorchOptions::ForPython(std::string_view python) {
  TorchOptions options = {
      .folder =
          fs::path(OwnBinary()).parent_path().parent_path() / "lib/pytorch"};
  FARHAND_ASSIGN_OR_RETURN(options.python, FindProgram(python));
  if (access((options.folder + "/engine.py").c_str(), R_OK) != 0) {
    return Invalid("the PyTorch engine is missing from ", Quote(options.folder),
                   "; copy the whole bundle, or install the Python package");
  }
  return options;
}

absl::Status CheckTorchAllowed(const TorchOptions& options,
                               const v1::Hello& hello) {
  const std::string worker =
      absl::StrCat(hello.task_name(), " (", hello.address(), ")");
  if (options.python.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        worker, " does not run PyTorch ops; start it with --torch=PYTHON"));
  }
  if (!options.secret.empty() &&
      !SameSecret(options.secret, hello.torch_secret())) {
    return absl::UnauthenticatedError(absl::StrCat(
        worker,
        " runs PyTorch ops only for the farhand.local() session that started "
        "it; to share a worker, start one with --torch and --token_file"));
  }
  return absl::OkStatus();
}

}  // namespace farhand::internal
