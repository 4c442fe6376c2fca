#include "tests/support/cuda/ptx/fatbin.h"

#include <zstd.h>

#include <cstdint>
#include <cstring>

namespace farhand::internal::ptx {
namespace {

// NVIDIA does not document these layouts.
struct Wrapper {
  uint64_t magic_and_version;
  const char* fatbin;
};

struct Header {
  static constexpr uint32_t kMagic = 0xBA55ED50;

  uint32_t magic;
  uint32_t version_and_size;
  uint64_t entries_bytes;
};

struct Entry {
  static constexpr uint16_t kPtx = 1;

  uint16_t kind;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint32_t compressed_bytes;  // 0 if the payload is not compressed.
  uint32_t unused_before_architecture[2];
  uint32_t architecture;
  uint64_t unused_before_size[3];
  uint64_t decompressed_bytes;
};

template <typename T>
T Read(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof(value));
  return value;
}

absl::StatusOr<std::string> Payload(const char* at) {
  const auto entry = Read<Entry>(at);
  const char* const payload = at + entry.header_bytes;
  std::string text;
  if (entry.compressed_bytes == 0) {
    text.assign(payload, entry.payload_bytes);
  } else {
    text.resize(entry.decompressed_bytes);
    if (ZSTD_isError(ZSTD_decompress(text.data(), text.size(), payload,
                                     entry.compressed_bytes)) != 0)
      return absl::DataLossError("the PTX is not compressed with zstd");
  }
  text.resize(std::strlen(text.c_str()));  // Drops the padding.
  return text;
}

}  // namespace

absl::StatusOr<std::string> ExtractPtx(const void* wrapper, int capability) {
  const char* const fatbin = Read<Wrapper>(wrapper).fatbin;
  const auto header = Read<Header>(fatbin);
  if (header.magic != Header::kMagic)
    return absl::DataLossError("the device code is not a fatbin");

  const char* best = nullptr;
  int best_architecture = 0;
  const char* const entries = fatbin + sizeof(Header);
  for (const char* at = entries; at < entries + header.entries_bytes;) {
    const auto entry = Read<Entry>(at);
    const auto architecture = static_cast<int>(entry.architecture);
    if (entry.kind == Entry::kPtx && architecture <= capability &&
        architecture > best_architecture) {
      best = at;
      best_architecture = architecture;
    }
    at += entry.header_bytes + entry.payload_bytes;
  }
  if (best == nullptr)
    return absl::NotFoundError("the fatbin has no PTX that this GPU can run");
  return Payload(best);
}

}  // namespace farhand::internal::ptx
