#include "worker/store/data_folder.h"

#include <fcntl.h>

#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include "base/errors.h"

namespace farhand::internal {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Open(
    const std::string& path) {
  std::error_code error;
  fs::path root = fs::canonical(path, error);
  if (error || !fs::is_directory(root, error))
    return Invalid("--data_dir ", Quote(path), ": ",
                   error ? error.message() : "not a folder");
  return std::unique_ptr<DataFolder>(new DataFolder(std::move(root)));
}

absl::StatusOr<FilePlace> DataFolder::Locate(const std::string& path) const {
  if (path.size() >= PATH_MAX || path.find('\0') != std::string::npos)
    return Invalid("not a valid path");
  if (path.starts_with('/'))
    return absl::PermissionDeniedError(
        "it is absolute, and so outside the worker's --data_dir; give it "
        "relative to that");
  std::error_code error;
  const fs::path inside =
      fs::weakly_canonical(root_ / path, error).lexically_relative(root_);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot follow it");
  if (inside.empty() || *inside.begin() == "..")
    return absl::PermissionDeniedError(
        "it leads outside the worker's --data_dir");
  if (fs::is_symlink(root_ / inside, error))
    return absl::PermissionDeniedError(
        "it is a link to no file inside the worker's --data_dir");

  // `inside` had no symbolic links when it was resolved. Open it one folder at
  // a time, and refuse any link that has appeared since.
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  Descriptor folder(open(root_.c_str(), kFlags));
  for (const fs::path& step : inside.parent_path()) {
    if (folder.valid())
      folder = Descriptor(openat(folder.get(), step.c_str(), kFlags));
  }
  if (!folder.valid())
    return absl::ErrnoToStatus(errno, "cannot open its folder");
  return FilePlace{std::move(folder), inside.filename(),
                   /*follows_link=*/false};
}

absl::Status DataFolder::Commit(OutputFile& draft, SaveOrder order,
                                const std::atomic<bool>& cancelled) {
  // A save gives the file a time that ends in the digits of kMark. That tells
  // it from a `touch` or another program's write, which are no reason to skip
  // this save.
  constexpr uint64_t kGrain = 10'000;
  constexpr uint64_t kMark = 7'070;
  const uint64_t marked = order.begun / kGrain * kGrain + kMark;
  if (order.begun != 0) draft.TrySetChangeTime(marked);
  return draft.Commit([&](absl::FunctionRef<absl::Status()> rename) {
    MutexLock lock(renaming_);
    if (cancelled) return absl::CancelledError("cancelled");
    // Only a file that has changed since this save began can supersede it. An
    // unchanged file may have any time, even one in the future.
    const uint64_t changed = draft.place().ChangeTime();
    const bool superseded = order.begun != 0 && changed != order.file_changed &&
                            changed % kGrain == kMark && changed > marked;
    return superseded ? absl::OkStatus() : rename();
  });
}

}  // namespace farhand::internal
