#include "tensor/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "base/errors.h"
#include "tensor/dtype_kind.h"
#include "tensor/file.h"
#include "tensor/npy_header.h"
#include "tensor/strided_tensor.h"

namespace farhand {
namespace internal {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

absl::StatusOr<NpyHeader> ReadHeader(InputFile& file) {
  std::array<char, kMagic.size() + 2> start = {};
  FARHAND_RETURN_IF_ERROR(
      file.Read(start.data(), start.size(), "the .npy signature"));
  const std::string_view signature(start.data(), start.size());
  if (signature.starts_with("PK"))
    return Invalid("it is a zip archive such as .npz, not a .npy file");
  if (!signature.starts_with(kMagic)) return Invalid("not a .npy file");
  const int version = static_cast<uint8_t>(signature[kMagic.size()]);
  if (version < 1 || version > 3)
    return Invalid("unsupported .npy version ", version);

  constexpr uint32_t kMaxHeaderBytes = 1 << 20;
  uint32_t size = 0;
  FARHAND_RETURN_IF_ERROR(
      file.Read(&size, version == 1 ? 2 : 4, "the header's length"));
  if (size > kMaxHeaderBytes) {
    return Invalid("a header of ", FormatBytes(size), " is above the limit of ",
                   FormatBytes(kMaxHeaderBytes));
  }
  std::string text(size, '\0');
  FARHAND_RETURN_IF_ERROR(file.Read(text.data(), size, "the header"));
  return ParseNpyHeader(text);
}

// Reads a piece at a time, so that no second copy of the array is needed.
absl::Status ReadFortranOrder(InputFile& file, const TensorSpec& spec,
                              std::byte* row_major) {
  const int64_t width = ByteWidth(spec.dtype);
  const Strides strides = RowMajorStrides(spec.shape);
  std::vector<std::byte> piece(1 << 20);
  Shape index(spec.rank(), 0);
  int64_t position = 0;
  for (int64_t left = spec.bytes(); left > 0;) {
    const int64_t size = std::min(left, std::ssize(piece));
    FARHAND_RETURN_IF_ERROR(file.Read(piece.data(), size, "the data"));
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

void SwapByteOrder(const TensorSpec& spec, std::byte* data) {
  const int width = PartWidth(spec.dtype);
  for (std::byte* end = data + spec.bytes(); data != end; data += width) {
    std::reverse(data, data + width);
  }
}

absl::StatusOr<HostTensor> Read(const std::string& path) {
  FARHAND_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  FARHAND_ASSIGN_OR_RETURN(const NpyHeader header, ReadHeader(file));
  const TensorSpec& spec = header.spec;
  FARHAND_RETURN_IF_ERROR(file.CheckHas(spec.bytes(), spec.ToString()));

  const std::shared_ptr<std::byte> data(
      static_cast<std::byte*>(std::malloc(std::max<int64_t>(spec.bytes(), 1))),
      std::free);
  if (data == nullptr) {
    return absl::ResourceExhaustedError("out of memory: needs " +
                                        FormatBytes(spec.bytes()));
  }
  FARHAND_RETURN_IF_ERROR(
      header.fortran_order ? ReadFortranOrder(file, spec, data.get())
                           : file.Read(data.get(), spec.bytes(), "the data"));
  if (header.big_endian) SwapByteOrder(spec, data.get());
  return HostTensor::Borrow(spec.dtype, spec.shape,
                            absl::MakeSpan(data.get(), spec.bytes()), data);
}

absl::Status Write(const std::string& path, const HostTensor& tensor) {
  FARHAND_ASSIGN_OR_RETURN(std::string header,
                           FormatNpyHeader({tensor.dtype(), tensor.shape()}));
  // Spaces and a newline bring the data to a multiple of 64 bytes.
  constexpr size_t kPreambleBytes = kMagic.size() + 4;
  header.append(63 - (kPreambleBytes + header.size()) % 64, ' ')
      .push_back('\n');
  const std::string version_and_length = {
      1, 0, static_cast<char>(header.size() & 0xff),
      static_cast<char>(header.size() >> 8)};
  return ReplaceFile(path,
                     {kMagic,
                      version_and_length,
                      header,
                      {reinterpret_cast<const char*>(tensor.bytes().data()),
                       tensor.bytes().size()}});
}

}  // namespace
}  // namespace internal

absl::StatusOr<HostTensor> ReadNpy(const std::string& path) {
  absl::StatusOr<HostTensor> tensor = internal::Read(path);
  if (tensor.ok()) return tensor;
  return internal::WithContext(internal::Quote(path), tensor.status());
}

absl::Status WriteNpy(const std::string& path, const HostTensor& tensor) {
  return internal::WithContext(internal::Quote(path),
                               internal::Write(path, tensor));
}

}  // namespace farhand
