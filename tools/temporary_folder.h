#ifndef FARHAND_TOOLS_TEMPORARY_FOLDER_H_
#define FARHAND_TOOLS_TEMPORARY_FOLDER_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace farhand::internal {

// A private folder that goes, with all that is in it, when this object does.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create();
  TemporaryFolder(TemporaryFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_TEMPORARY_FOLDER_H_
