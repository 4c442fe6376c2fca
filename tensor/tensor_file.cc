#include "tensor/tensor_file.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "tensor/npy_header.h"
#include "tensor/safetensors_header.h"
#include "tensor/stored_rows.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

absl::StatusOr<FileFormat> FormatOfPath(std::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".npy")) return FileFormat::kNpy;
  if (absl::EndsWithIgnoreCase(path, ".safetensors"))
    return FileFormat::kSafetensors;
  return InFile(path, Invalid("the suffix must be .npy or .safetensors"));
}

bool IsIndexPath(std::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".json");
}

absl::StatusOr<FileFormat> FormatToLoad(std::string_view path) {
  if (IsIndexPath(path)) return FileFormat::kCheckpoint;
  absl::StatusOr<FileFormat> format = FormatOfPath(path);
  if (format.ok()) return format;
  return InFile(path, Invalid("the suffix must be .npy, .safetensors, or .json "
                              "for the index of a sharded checkpoint"));
}

absl::Status InFile(std::string_view path, const absl::Status& status) {
  return Tagged(Mistake::kFile, WithContext(Quote(path), status));
}

absl::StatusOr<TensorFile> TensorFile::Open(const FilePlace& place,
                                            FileFormat format) {
  FARHAND_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(place));
  std::vector<StoredTensor> tensors;
  if (format == FileFormat::kNpy) {
    FARHAND_ASSIGN_OR_RETURN(tensors.emplace_back(), ReadNpyHeader(file));
  } else {
    FARHAND_ASSIGN_OR_RETURN(tensors, ReadSafetensorsHeader(file));
  }
  return TensorFile(std::move(file), std::move(tensors));
}

absl::StatusOr<HostTensor> TensorFile::Read(const StoredTensor& tensor) const {
  FARHAND_RETURN_IF_ERROR(tensor.supported);
  const TensorSpec& spec = tensor.spec;
  const std::shared_ptr<std::byte> data(
      static_cast<std::byte*>(std::malloc(std::max<int64_t>(spec.bytes(), 1))),
      std::free);
  if (data == nullptr) {
    return absl::ResourceExhaustedError("out of memory: needs " +
                                        FormatBytes(spec.bytes()));
  }
  const absl::Span<std::byte> bytes(data.get(), spec.bytes());
  FARHAND_RETURN_IF_ERROR(tensor.fortran_order
                              ? ReadFortranOrder(tensor, data.get())
                              : StoredRows(tensor).Read(file_, 0, bytes));
  return HostTensor::Borrow(spec.dtype, spec.shape, bytes, data);
}

// Reads a piece at a time, so that no second copy of the array is needed.
absl::Status TensorFile::ReadFortranOrder(const StoredTensor& tensor,
                                          std::byte* row_major) const {
  const TensorSpec& spec = tensor.spec;
  const int64_t width = ByteWidth(spec.dtype);
  const Strides strides = RowMajorStrides(spec.shape);
  const StoredRows stored(tensor);
  std::vector<std::byte> piece(1 << 20);
  Shape index(spec.rank(), 0);
  int64_t position = 0;
  for (int64_t left = spec.bytes(); left > 0;) {
    const int64_t size = std::min(left, std::ssize(piece));
    FARHAND_RETURN_IF_ERROR(stored.Read(file_, spec.bytes() - left,
                                        absl::MakeSpan(piece).first(size)));
    left -= size;
    for (int64_t at = 0; at < size; at += width) {
      std::memcpy(row_major + position * width, &piece[at], width);
      for (int axis = 0; axis < spec.rank(); ++axis) {
        position += strides[axis];
        if (++index[axis] < spec.shape[axis]) break;
        position -= std::exchange(index[axis], 0) * strides[axis];
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<OutputFile> StartTensorFile(FilePlace place, FileFormat format,
                                           std::vector<StoredTensor>& tensors) {
  if (format == FileFormat::kNpy && tensors.size() != 1)
    return Invalid("a .npy file holds one tensor, not ", tensors.size(),
                   "; use .safetensors");
  FARHAND_ASSIGN_OR_RETURN(const std::string header,
                           format == FileFormat::kNpy
                               ? FormatNpyHeader(tensors[0].spec)
                               : FormatSafetensorsHeader(tensors));
  FARHAND_ASSIGN_OR_RETURN(OutputFile file,
                           OutputFile::Create(std::move(place)));
  FARHAND_RETURN_IF_ERROR(file.Append(header.data(), header.size()));
  return file;
}

}  // namespace farhand::internal
