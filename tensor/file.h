// Regular files, read at any offset and replaced in one step.

#ifndef FARHAND_TENSOR_FILE_H_
#define FARHAND_TENSOR_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace farhand::internal {

// Owns a file descriptor, unless that is negative.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool valid() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

// Where a file is or will be, whatever then happens to its folder's path.
struct FilePlace {
  static absl::StatusOr<FilePlace> Of(const std::string& path);

  // When the file was last changed, in nanoseconds since 1970. 0 if there is
  // none.
  uint64_t ChangeTime() const;

  Descriptor folder;
  std::string name;
  bool follows_link = true;
};

// Thread-safe.
class InputFile {
 public:
  // Tells whether a file has been changed or replaced between two openings. It
  // leaves out the inode's number, which some network file systems do not keep.
  struct Version {
    friend bool operator==(const Version&, const Version&) = default;
    int64_t size = 0;
    uint64_t change_time = 0;
  };

  static absl::StatusOr<InputFile> Open(const FilePlace& place);

  // As they were when it was opened.
  int64_t size() const { return version_.size; }
  Version version() const { return version_; }

  // Reads exactly `size` bytes. `what` names them if the file is too short.
  absl::Status Read(int64_t offset, void* destination, int64_t size,
                    std::string_view what) const;

  // The error that Read() would give, so that a caller need not allocate first.
  absl::Status CheckHas(int64_t offset, int64_t size,
                        std::string_view what) const;

 private:
  InputFile(Descriptor file, Version version)
      : file_(std::move(file)), version_(version) {}

  Descriptor file_;
  Version version_;
};

// A draft beside the file that it is to replace. It is removed unless
// committed.
class OutputFile {
 public:
  static absl::StatusOr<OutputFile> Create(FilePlace place);
  OutputFile(OutputFile&&) = default;
  ~OutputFile();

  absl::Status Append(const void* data, size_t size);

  const FilePlace& place() const { return place_; }

  // Call after the last Append(). Not every file system allows it.
  void TrySetChangeTime(uint64_t nanoseconds) const;

  // Syncs the draft, and renames it over the file.
  absl::Status Commit();
  // The same, but in between it calls `gate`, which does the renaming through
  // its argument, or decides not to.
  absl::Status Commit(
      absl::FunctionRef<absl::Status(absl::FunctionRef<absl::Status()>)> gate);

 private:
  OutputFile(FilePlace place, std::string draft_name, Descriptor draft)
      : place_(std::move(place)),
        draft_name_(std::move(draft_name)),
        draft_(std::move(draft)) {}

  FilePlace place_;
  std::string draft_name_;
  Descriptor draft_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_FILE_H_
