// Writes and reads the parts of an instruction; see instructions.h.

#ifndef FARHAND_PYTORCH_WIRE_CODEC_H_
#define FARHAND_PYTORCH_WIRE_CODEC_H_

#include <c10/util/Exception.h>
#include <c10/util/SmallVector.h>

#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "pytorch/wire/instructions.h"

namespace farhand::pytorch {

class Writer {
 public:
  Writer() = default;
  explicit Writer(Opcode opcode) { Number(opcode); }

  // For a number that is not negative, a bool or an enum.
  template <typename T>
  Writer& Number(T number) {
    auto rest = static_cast<uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7)
      bytes_.push_back(static_cast<char>(rest | 0x80));
    bytes_.push_back(static_cast<char>(rest));
    return *this;
  }
  Writer& Signed(int64_t number) {
    return Number(static_cast<uint64_t>(number) << 1 ^ (number >> 63));
  }
  Writer& Real(double real) {
    return Raw({reinterpret_cast<const char*>(&real), sizeof(real)});
  }
  Writer& String(std::string_view text) {
    return Number(text.size()).Raw(text);
  }
  Writer& Raw(std::string_view bytes) {
    bytes_.append(bytes.begin(), bytes.end());
    return *this;
  }

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  c10::SmallVector<char, 256> bytes_;
};

// Throws if the bytes end early. They must outlive it.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[gnu::always_inline]] uint64_t Number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(Raw(1)[0]);
      number |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return number;
    }
    ThrowMalformed();
  }
  // A number that fits into an int64_t.
  int64_t Size() {
    const auto size = static_cast<int64_t>(Number());
    if (size < 0) ThrowMalformed();
    return size;
  }
  // The count of the items that follow, each of which takes a byte or more.
  size_t Count() {
    const uint64_t count = Number();
    if (count > rest_.size()) ThrowMalformed();
    return count;
  }
  // The caller checks that the enum has such a value.
  template <typename Enum>
  Enum Kind() {
    static_assert(std::is_same_v<std::underlying_type_t<Enum>, uint8_t>);
    return static_cast<Enum>(Raw(1)[0]);
  }
  int64_t Signed() {
    const uint64_t zigzag = Number();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
  double Real() {
    double real = 0;
    std::memcpy(&real, Raw(sizeof(real)).data(), sizeof(real));
    return real;
  }
  std::string_view String() { return Raw(Number()); }

  bool done() const { return rest_.empty(); }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void ThrowMalformed() {
    C10_THROW_ERROR(ValueError, "the instruction is malformed");
  }

  std::string_view Raw(uint64_t size) {
    if (size > rest_.size()) ThrowMalformed();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_WIRE_CODEC_H_
