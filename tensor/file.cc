#include "tensor/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "absl/random/random.h"
#include "absl/time/time.h"
#include "base/errors.h"
#include "base/status_macros.h"

namespace farhand::internal {
namespace {

uint64_t ChangeTimeOf(const struct stat& facts) {
  return absl::ToUnixNanos(absl::TimeFromTimespec(facts.st_mtim));
}

}  // namespace

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

absl::StatusOr<FilePlace> FilePlace::Of(const std::string& path) {
  const size_t name = path.rfind('/') + 1;  // 0 if there is no slash.
  Descriptor folder(open((path.substr(0, name) + ".").c_str(),
                         O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid())
    return absl::ErrnoToStatus(errno, "cannot open its folder");
  return FilePlace{std::move(folder), path.substr(name)};
}

uint64_t FilePlace::ChangeTime() const {
  struct stat facts = {};
  return fstatat(folder.get(), name.c_str(), &facts, 0) == 0
             ? ChangeTimeOf(facts)
             : 0;
}

absl::StatusOr<InputFile> InputFile::Open(const FilePlace& place) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  Descriptor file(openat(place.folder.get(), place.name.c_str(),
                         O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                             (place.follows_link ? 0 : O_NOFOLLOW)));
  struct stat facts = {};
  if (!file.valid() || fstat(file.get(), &facts) != 0)
    return absl::ErrnoToStatus(errno, "cannot open it");
  if (!S_ISREG(facts.st_mode)) return Invalid("not a regular file");
  return InputFile(std::move(file), {facts.st_size, ChangeTimeOf(facts)});
}

absl::Status InputFile::CheckHas(int64_t offset, int64_t size,
                                 std::string_view what) const {
  const int64_t left = version_.size - offset;
  if (size <= left) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("truncated: ", what, " takes ", size, " bytes, but only ",
                   std::max<int64_t>(left, 0), " are left"));
}

absl::Status InputFile::Read(int64_t offset, void* destination, int64_t size,
                             std::string_view what) const {
  FARHAND_RETURN_IF_ERROR(CheckHas(offset, size, what));
  for (int64_t done = 0; done < size;) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(file_.get(), static_cast<char*>(destination) + done, size - done,
              offset + done));
    if (got < 0) return absl::ErrnoToStatus(errno, "cannot read it");
    if (got == 0) return absl::DataLossError("it shrank while being read");
    done += got;
  }
  return absl::OkStatus();
}

absl::StatusOr<OutputFile> OutputFile::Create(FilePlace place) {
  std::string name = absl::StrCat(
      ".farhand-", absl::Hex(absl::Uniform<uint64_t>(absl::BitGen())), ".tmp");
  Descriptor draft(openat(place.folder.get(), name.c_str(),
                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!draft.valid()) return absl::ErrnoToStatus(errno, "cannot create it");
  // A private file stays private.
  if (struct stat old = {};
      fstatat(place.folder.get(), place.name.c_str(), &old, 0) == 0)
    fchmod(draft.get(), old.st_mode & 0777);
  return OutputFile(std::move(place), std::move(name), std::move(draft));
}

OutputFile::~OutputFile() {
  if (draft_.valid()) unlinkat(place_.folder.get(), draft_name_.c_str(), 0);
}

absl::Status OutputFile::Append(const void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t put = TEMP_FAILURE_RETRY(write(
        draft_.get(), static_cast<const char*>(data) + done, size - done));
    if (put < 0) return absl::ErrnoToStatus(errno, "cannot write it");
    done += put;
  }
  return absl::OkStatus();
}

void OutputFile::TrySetChangeTime(uint64_t nanoseconds) const {
  const timespec time =
      absl::ToTimespec(absl::FromUnixNanos(static_cast<int64_t>(nanoseconds)));
  futimens(draft_.get(), std::array{time, time}.data());
}

absl::Status OutputFile::Commit() {
  return Commit(
      [](absl::FunctionRef<absl::Status()> rename) { return rename(); });
}

absl::Status OutputFile::Commit(
    absl::FunctionRef<absl::Status(absl::FunctionRef<absl::Status()>)> gate) {
  const int folder = place_.folder.get();
  if (fsync(draft_.get()) != 0)
    return absl::ErrnoToStatus(errno, "cannot write it");
  FARHAND_RETURN_IF_ERROR(gate([&] {
    if (renameat(folder, draft_name_.c_str(), folder, place_.name.c_str()) != 0)
      return absl::ErrnoToStatus(errno, "cannot write it");
    draft_ = Descriptor(-1);
    return absl::OkStatus();
  }));
  // So that the rename outlasts a power cut. Not every folder allows it.
  if (const Descriptor listing(openat(folder, ".", O_RDONLY | O_CLOEXEC));
      listing.valid())
    fsync(listing.get());
  return absl::OkStatus();
}

}  // namespace farhand::internal
