#ifndef FARHAND_TENSOR_FILE_H_
#define FARHAND_TENSOR_FILE_H_

#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

// A regular file that is read from front to back. Thread-compatible.
class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const std::string& path);

  int64_t remaining() const { return remaining_; }

  // Reads exactly `size` bytes. `what` names them if the file is too short.
  absl::Status Read(void* destination, int64_t size, std::string_view what);

  // The error that Read() would give, so that a caller need not allocate first.
  absl::Status CheckHas(int64_t size, std::string_view what) const;

 private:
  std::unique_ptr<std::FILE, FileCloser> file_;
  int64_t remaining_ = 0;
};

// Writes `parts` beside `path`, syncs them, and renames the result over it.
absl::Status ReplaceFile(const std::string& path,
                         std::initializer_list<std::string_view> parts);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_FILE_H_
