#ifndef FARHAND_WORKER_STORE_DATA_FOLDER_H_
#define FARHAND_WORKER_STORE_DATA_FOLDER_H_

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/mutex.h"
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

  // When a save began, and the file's FilePlace::ChangeTime() then. With 0 for
  // the first, it begins as it ends.
  struct SaveOrder {
    uint64_t begun = 0;
    uint64_t file_changed = 0;
  };

  // Puts `draft` in its file's place, unless the save has been cancelled, or
  // one that began later has got there first. A file's time says when its save
  // began, so this also orders the workers that share a folder. It may block.
  absl::Status Commit(OutputFile& draft, SaveOrder order,
                      const std::atomic<bool>& cancelled)
      ABSL_LOCKS_EXCLUDED(renaming_);

  // For all work on files, so that a slow disk holds up no op.
  ThreadPool& threads() { return threads_; }

 private:
  explicit DataFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path root_;  // Canonical.
  Mutex renaming_;  // Makes the last checks and the rename one step.
  ThreadPool threads_{"farhand-file", 4};
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_STORE_DATA_FOLDER_H_
