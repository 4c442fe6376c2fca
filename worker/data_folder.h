#ifndef FARHAND_WORKER_DATA_FOLDER_H_
#define FARHAND_WORKER_DATA_FOLDER_H_

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/thread_pool.h"
#include "tensor/file.h"

namespace farhand::internal {

// The folder of --data_dir. Thread-safe.
class DataFolder {
 public:
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(
      const std::string& path);

  // Where a client's path leads. Symbolic links are followed if they end up
  // inside. This may block, so call it on threads().
  absl::StatusOr<FilePlace> Locate(const std::string& path) const;

  // For all work on files, so that a slow disk holds up no op.
  ThreadPool& threads() { return threads_; }

 private:
  explicit DataFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path root_;  // Canonical.
  ThreadPool threads_{"farhand-file", 4};
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_DATA_FOLDER_H_
