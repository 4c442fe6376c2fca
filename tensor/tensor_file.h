// Files of tensors, in either format. Errors give the cause, and InFile() adds
// the file.

#ifndef FARHAND_TENSOR_TENSOR_FILE_H_
#define FARHAND_TENSOR_TENSOR_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensor/file.h"
#include "tensor/host_tensor.h"
#include "tensor/stored_tensor.h"

namespace farhand::internal {

// The values are those of the wire protocol.
enum class FileFormat : uint8_t { kNpy = 0, kSafetensors = 1 };

// By the suffix. The error names the path.
absl::StatusOr<FileFormat> FormatOfPath(std::string_view path);

absl::Status InFile(std::string_view path, const absl::Status& status);

template <typename T>
absl::StatusOr<T> InFile(std::string_view path, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return InFile(path, result.status());
}

// A file whose header has been checked, as has its length. Thread-safe.
class TensorFile {
 public:
  static absl::StatusOr<TensorFile> Open(const FilePlace& place,
                                         FileFormat format);

  // In the file's order.
  const std::vector<StoredTensor>& tensors() const { return tensors_; }

  // A tensor's whole elements from byte `begin` on: in the order that they are
  // stored in, but little-endian.
  absl::Status ReadPart(const StoredTensor& tensor, int64_t begin,
                        absl::Span<std::byte> to) const;

  absl::StatusOr<HostTensor> Read(const StoredTensor& tensor) const;

 private:
  TensorFile(InputFile file, std::vector<StoredTensor> tensors)
      : file_(std::move(file)), tensors_(std::move(tensors)) {}

  absl::Status ReadFortranOrder(const StoredTensor& tensor,
                                std::byte* row_major) const;

  InputFile file_;
  std::vector<StoredTensor> tensors_;
};

// Starts a file with its header, and reorders `tensors`, which need only names
// and specs, as their row-major elements must then be appended.
absl::StatusOr<OutputFile> StartTensorFile(FilePlace place, FileFormat format,
                                           std::vector<StoredTensor>& tensors);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_TENSOR_FILE_H_
