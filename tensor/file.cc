#include "tensor/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "base/errors.h"

namespace farhand::internal {

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  // Looks first, since opening a named pipe would wait for a writer.
  struct stat facts = {};
  if (stat(path.c_str(), &facts) != 0)
    return absl::ErrnoToStatus(errno, "cannot open it");
  if (!S_ISREG(facts.st_mode)) return Invalid("not a regular file");
  InputFile input;
  input.file_.reset(std::fopen(path.c_str(), "rbe"));
  if (input.file_ == nullptr)
    return absl::ErrnoToStatus(errno, "cannot open it");
  input.remaining_ = facts.st_size;
  return input;
}

absl::Status InputFile::CheckHas(int64_t size, std::string_view what) const {
  if (size <= remaining_) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("truncated: ", what, " takes ", size,
                                          " bytes, but only ", remaining_,
                                          " are left"));
}

absl::Status InputFile::Read(void* destination, int64_t size,
                             std::string_view what) {
  FARHAND_RETURN_IF_ERROR(CheckHas(size, what));
  if (std::cmp_not_equal(std::fread(destination, 1, size, file_.get()), size)) {
    if (std::ferror(file_.get()) != 0)
      return absl::ErrnoToStatus(errno, "cannot read it");
    return absl::DataLossError("it shrank while being read");
  }
  remaining_ -= size;
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::string& path,
                         std::initializer_list<std::string_view> parts) {
  const std::string draft = absl::StrCat(
      path, ".", absl::Hex(absl::Uniform<uint64_t>(absl::BitGen())), ".tmp");
  const std::unique_ptr<std::FILE, FileCloser> file(
      std::fopen(draft.c_str(), "wbxe"));
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot create it");
  absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };

  // A private file stays private.
  if (struct stat old = {}; stat(path.c_str(), &old) == 0)
    fchmod(fileno(file.get()), old.st_mode & 0777);
  for (const std::string_view part : parts) {
    if (!part.empty() &&
        std::fwrite(part.data(), part.size(), 1, file.get()) != 1) {
      return absl::ErrnoToStatus(errno, "cannot write it");
    }
  }
  if (std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write it");
  }
  std::move(remove_draft).Cancel();
  return absl::OkStatus();
}

}  // namespace farhand::internal
