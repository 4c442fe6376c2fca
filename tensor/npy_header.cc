#include "tensor/npy_header.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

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

absl::Status ParseDescr(Scanner& scanner, NpyHeader& header) {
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

}  // namespace

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view text) {
  Scanner scanner(text);
  NpyHeader header;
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

absl::StatusOr<std::string> FormatNpyHeader(const TensorSpec& spec) {
  const std::optional<std::string> code = TypeCode(spec.dtype);
  if (!code.has_value()) {
    return Invalid(".npy files cannot hold ", DTypeName(spec.dtype),
                   "; cast it to float32");
  }
  return absl::StrCat(
      "{'descr': '", ByteWidth(spec.dtype) == 1 ? "|" : "<", *code,
      "', 'fortran_order': False, 'shape': ", FormatShape(spec.shape), ", }");
}

}  // namespace farhand::internal
