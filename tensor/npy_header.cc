#include "tensor/npy_header.h"

#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// "f4" for float32.
std::optional<std::string> TypeCode(DType dtype) {
  if (dtype == DType::kBFloat16) return std::nullopt;
  constexpr std::string_view kKindLetters = "buifc";
  return absl::StrCat(
      kKindLetters.substr(static_cast<size_t>(KindOf(dtype)), 1),
      ByteWidth(dtype));
}

// Reads the few Python literals that a header holds.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool AtEnd() const {
    return absl::StripLeadingAsciiWhitespace(rest_).empty();
  }

  bool Take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  absl::Status Expect(std::string_view token) {
    return Take(token) ? absl::OkStatus() : Expected(Quote(token));
  }

  absl::StatusOr<std::string_view> String() {
    for (const std::string_view quote : {"'", "\""}) {
      if (!Take(quote)) continue;
      const std::string_view text = rest_.substr(0, rest_.find(quote));
      rest_.remove_prefix(text.size());
      FARHAND_RETURN_IF_ERROR(Expect(quote));
      return text;
    }
    return Expected("a string");
  }

  absl::StatusOr<bool> Boolean() {
    if (Take("True")) return true;
    if (Take("False")) return false;
    return Expected("True or False");
  }

  absl::StatusOr<Shape> Tuple() {
    FARHAND_RETURN_IF_ERROR(Expect("("));
    Shape shape;
    while (!Take(")")) {
      const std::string_view digits =
          rest_.substr(0, rest_.find_first_not_of("-0123456789"));
      if (!absl::SimpleAtoi(digits, &shape.emplace_back()))
        return Expected("a dimension");
      rest_.remove_prefix(digits.size());
      Take("L");  // Python 2 marked its long integers.
      if (Take(")")) break;
      FARHAND_RETURN_IF_ERROR(Expect(","));
    }
    return shape;
  }

  absl::Status Expected(std::string_view what) const {
    return Invalid("damaged header: expected ", what, " at ",
                   Quote(rest_.substr(0, 20)));
  }

 private:
  std::string_view rest_;
};

absl::Status ParseDescr(Scanner& scanner, StoredTensor& header) {
  if (scanner.Take("[")) return Invalid("structured arrays are not supported");
  FARHAND_ASSIGN_OR_RETURN(const std::string_view descr, scanner.String());
  header.big_endian = descr.starts_with('>');
  const std::string_view code =
      descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DType dtype : kAllDTypes) {
    if (TypeCode(dtype) == code) {
      header.spec.dtype = dtype;
      return absl::OkStatus();
    }
  }
  if (code == "O")
    return Invalid("it holds pickled Python objects, not numbers");
  return Invalid("unsupported dtype ", Quote(descr));
}

absl::StatusOr<StoredTensor> ParseDict(std::string_view text) {
  Scanner scanner(text);
  StoredTensor header;
  bool has_descr = false;
  bool has_order = false;
  bool has_shape = false;
  FARHAND_RETURN_IF_ERROR(scanner.Expect("{"));
  while (!scanner.Take("}")) {
    FARHAND_ASSIGN_OR_RETURN(const std::string_view key, scanner.String());
    FARHAND_RETURN_IF_ERROR(scanner.Expect(":"));
    if (key == "descr") {
      has_descr = true;
      FARHAND_RETURN_IF_ERROR(ParseDescr(scanner, header));
    } else if (key == "fortran_order") {
      has_order = true;
      FARHAND_ASSIGN_OR_RETURN(header.fortran_order, scanner.Boolean());
    } else if (key == "shape") {
      has_shape = true;
      FARHAND_ASSIGN_OR_RETURN(header.spec.shape, scanner.Tuple());
    } else {
      return Invalid("damaged header: unknown key ", Quote(key));
    }
    if (scanner.Take("}")) break;
    FARHAND_RETURN_IF_ERROR(scanner.Expect(","));
  }
  if (!scanner.AtEnd()) return scanner.Expected("its end");
  if (!has_descr || !has_order || !has_shape) {
    return Invalid("damaged header: it needs descr, fortran_order and shape");
  }
  FARHAND_RETURN_IF_ERROR(header.spec.Validate());
  return header;
}

}  // namespace

absl::StatusOr<StoredTensor> ReadNpyHeader(const InputFile& file) {
  std::array<char, kMagic.size() + 2> start = {};
  FARHAND_RETURN_IF_ERROR(
      file.Read(0, start.data(), start.size(), "the .npy signature"));
  const std::string_view signature(start.data(), start.size());
  if (signature.starts_with("PK"))
    return Invalid("it is a zip archive such as .npz, not a .npy file");
  if (!signature.starts_with(kMagic)) return Invalid("not a .npy file");
  const int version = static_cast<uint8_t>(signature[kMagic.size()]);
  if (version < 1 || version > 3)
    return Invalid("unsupported .npy version ", version);

  constexpr uint32_t kMaxDictBytes = 1 << 20;
  const int64_t length_bytes = version == 1 ? 2 : 4;
  uint32_t size = 0;
  FARHAND_RETURN_IF_ERROR(
      file.Read(start.size(), &size, length_bytes, "the header's length"));
  if (size > kMaxDictBytes) {
    return Invalid("a header of ", FormatBytes(size), " is above the limit of ",
                   FormatBytes(kMaxDictBytes));
  }
  const int64_t dict_offset = std::ssize(start) + length_bytes;
  std::string text(size, '\0');
  FARHAND_RETURN_IF_ERROR(
      file.Read(dict_offset, text.data(), size, "the header"));
  FARHAND_ASSIGN_OR_RETURN(StoredTensor tensor, ParseDict(text));
  tensor.offset = dict_offset + size;
  FARHAND_RETURN_IF_ERROR(file.CheckHas(tensor.offset, tensor.spec.bytes(),
                                        tensor.spec.ToString()));
  return tensor;
}

absl::StatusOr<std::string> FormatNpyHeader(const TensorSpec& spec) {
  const std::optional<std::string> code = TypeCode(spec.dtype);
  if (!code.has_value()) {
    return Invalid(".npy files cannot hold ", DTypeName(spec.dtype),
                   "; cast it to float32");
  }
  std::string dict = absl::StrCat(
      "{'descr': '", ByteWidth(spec.dtype) == 1 ? "|" : "<", *code,
      "', 'fortran_order': False, 'shape': ", FormatShape(spec.shape), ", }");
  // Spaces and a newline bring the data to a multiple of 64 bytes.
  constexpr size_t kPreambleBytes = kMagic.size() + 4;
  dict.append(63 - (kPreambleBytes + dict.size()) % 64, ' ').push_back('\n');
  const std::string version_and_length = {1, 0,
                                          static_cast<char>(dict.size() & 0xff),
                                          static_cast<char>(dict.size() >> 8)};
  return absl::StrCat(kMagic, version_and_length, dict);
}

}  // namespace farhand::internal
