#include "tensor/npy.h"

#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "tensor/tensor_file.h"

namespace farhand {
namespace internal {
namespace {

absl::StatusOr<HostTensor> Read(const std::string& path) {
  FARHAND_ASSIGN_OR_RETURN(const FilePlace place, FilePlace::Of(path));
  FARHAND_ASSIGN_OR_RETURN(const TensorFile file,
                           TensorFile::Open(place, FileFormat::kNpy));
  return file.Read(file.tensors()[0]);
}

absl::Status Write(const std::string& path, const HostTensor& tensor) {
  std::vector<StoredTensor> stored = {
      {.spec = {tensor.dtype(), tensor.shape()}}};
  FARHAND_ASSIGN_OR_RETURN(FilePlace place, FilePlace::Of(path));
  FARHAND_ASSIGN_OR_RETURN(
      OutputFile file,
      StartTensorFile(std::move(place), FileFormat::kNpy, stored));
  FARHAND_RETURN_IF_ERROR(
      file.Append(tensor.bytes().data(), tensor.bytes().size()));
  return file.Commit();
}

}  // namespace
}  // namespace internal

absl::StatusOr<HostTensor> ReadNpy(const std::string& path) {
  return internal::InFile(path, internal::Read(path));
}

absl::Status WriteNpy(const std::string& path, const HostTensor& tensor) {
  return internal::InFile(path, internal::Write(path, tensor));
}

}  // namespace farhand
