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

// The values are those of the wire protocol. Only a worker opens an index, and
// nothing writes one: the classes and functions here take the first two.
enum class FileFormat : uint8_t {
  kNpy = 0,
  kSafetensors = 1,
  kCheckpoint = 2,  // An index, with its shards. See shard_index.h.
  kIndexAlone = 3,  // Only the keys of an index.
};

// kNpy or kSafetensors, by the suffix. The error names the path.
absl::StatusOr<FileFormat> FormatOfPath(std::string_view path);

// Any .json file counts, since the names of indexes vary, as in
// "model.safetensors.index.fp16.json".
bool IsIndexPath(std::string_view path);

// Like FormatOfPath(), but for a worker to load, so an index is a kCheckpoint.
absl::StatusOr<FileFormat> FormatToLoad(std::string_view path);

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

  // For StoredRows to read from.
  const InputFile& input() const { return file_; }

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
