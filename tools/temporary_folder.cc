#include "tools/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace farhand::internal {

absl::StatusOr<TemporaryFolder> TemporaryFolder::Create() {
  std::error_code ignored;  // Making the folder will say what is wrong.
  std::string path =
      std::filesystem::temp_directory_path(ignored) / "farhand-XXXXXX";
  if (mkdtemp(path.data()) == nullptr)
    return absl::ErrnoToStatus(errno, "cannot make a temporary folder");
  return TemporaryFolder(std::move(path));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace farhand::internal
