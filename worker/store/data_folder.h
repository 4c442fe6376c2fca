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

// The folder that --data_dir names. Clients can load and save files only inside
// it. Thread-safe.
class DataFolder {
 public:
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(
      const std::string& path);

  // Resolves a client's path, which is relative to the folder. Symbolic links
  // are followed only if they end up inside the folder. This may block, so call
  // it on threads().
  absl::StatusOr<FilePlace> Locate(const std::string& path) const;

  // What orders two saves of one file: the time at which the save began, and
  // the file's FilePlace::ChangeTime() at that time. If `begun` is 0, the save
  // counts as beginning when it is committed.
  struct SaveOrder {
    uint64_t begun = 0;
    uint64_t file_changed = 0;
  };

  // Renames `draft` over its target file, unless the save has been cancelled,
  // or a save that began later has already replaced the file. A saved file's
  // modification time records when its save began, so this also orders the
  // saves of workers that share a folder. May block.
  absl::Status Commit(OutputFile& draft, SaveOrder order,
                      const std::atomic<bool>& cancelled)
      ABSL_LOCKS_EXCLUDED(renaming_);

  // The threads for all work on files, so that a slow disk holds up no op.
  ThreadPool& threads() { return threads_; }

 private:
  explicit DataFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path root_;  // Canonical.
  Mutex renaming_;  // Makes the last checks and the rename one step.
  ThreadPool threads_{"farhand-file", 4};
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_STORE_DATA_FOLDER_H_
