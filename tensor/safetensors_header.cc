#include "tensor/safetensors_header.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "nlohmann/json.hpp"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLengthBytes = 8;
constexpr uint64_t kMaxJsonBytes = 100'000'000;  // The format's own limit.
constexpr std::string_view kMetadata = "__metadata__";

// By DType. It has no complex128.
constexpr auto kCodes = std::to_array<std::string_view>(
    {"BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16",
     "BF16", "F32", "F64", "C64"});

// Offsets count from the end of the header.
struct Entry {
  StoredTensor tensor;
  int64_t end = 0;
};

absl::StatusOr<Shape> Counts(const Json& entry, const char* field) {
  const auto list = entry.find(field);
  const auto is_count = [](const Json& number) {
    return number.is_number_unsigned() &&
           std::in_range<int64_t>(number.get<uint64_t>());
  };
  if (list == entry.end() || !list->is_array() ||
      !std::ranges::all_of(*list, is_count))
    return Invalid("its ", field, " must be a list of integers from 0 up");
  return Shape(list->begin(), list->end());
}

absl::StatusOr<Entry> ParseEntry(const std::string& name, const Json& json) {
  FARHAND_ASSIGN_OR_RETURN(Shape shape, Counts(json, "shape"));
  FARHAND_ASSIGN_OR_RETURN(const Shape range, Counts(json, "data_offsets"));
  if (range.size() != 2 || range[0] > range[1])
    return Invalid("its data_offsets must be a start and an end");
  const auto code = json.find("dtype");
  if (code == json.end() || !code->is_string())
    return Invalid("it has no dtype");

  Entry entry = {{.name = name, .offset = range[0]}, range[1]};
  const auto* const known =
      std::ranges::find(kCodes, code->get<std::string_view>());
  if (known == kCodes.end()) {
    entry.tensor.supported =
        Invalid("tensor ", Quote(name), " has the unsupported dtype ",
                Quote(code->get<std::string_view>()));
    return entry;
  }
  const TensorSpec& spec = entry.tensor.spec = {
      kAllDTypes[known - kCodes.begin()], std::move(shape)};
  FARHAND_RETURN_IF_ERROR(spec.Validate());
  if (spec.bytes() != range[1] - range[0]) {
    return Invalid(spec.ToString(), " takes ", spec.bytes(),
                   " bytes, but its data_offsets span ", range[1] - range[0]);
  }
  return entry;
}

// Takes each entry from the parser as it ends, so that no tree of the whole
// header is built. The parser can be stopped only by throwing.
class EntryCollector {
 public:
  absl::StatusOr<std::vector<Entry>> Parse(const std::string& text) && {
    try {
      const Json emptied =
          Json::parse(text, [this](int depth, Event event, const Json& json) {
            return Keeps(depth, event, json);
          });
    } catch (const Json::exception& error) {
      return Invalid("not JSON: ", Quote(error.what()));
    } catch (const absl::Status& error) {
      return error;
    }
    return std::move(entries_);
  }

 private:
  using Event = Json::parse_event_t;

  bool Keeps(int depth, Event event, const Json& json) {
    constexpr int kMostEventsInEntry = 256;
    if (depth == 0) {
      if (event != Event::object_start && event != Event::object_end)
        throw Invalid("not a JSON object");
    } else if (depth == 1 && event == Event::key) {
      name_ = json.get<std::string>();
      events_ = 0;
      if (!names_.insert(name_).second)
        throw Invalid(Quote(name_), " is listed twice");
    } else if (name_ == kMetadata) {
      if (depth > 2) throw Invalid("its metadata must be strings");
      return depth == 1 && event == Event::object_start;
    } else if (++events_ > kMostEventsInEntry) {
      throw Invalid("the entry of ", Quote(name_), " is too long");
    } else if (depth == 1 && event != Event::object_start) {
      absl::StatusOr<Entry> entry = ParseEntry(name_, json);
      if (!entry.ok())
        throw WithContext("tensor " + Quote(name_), entry.status());
      entries_.push_back(*std::move(entry));
      return false;
    }
    return true;
  }

  std::vector<Entry> entries_;
  absl::flat_hash_set<std::string> names_;
  std::string name_;  // Of the entry that is being read.
  int events_ = 0;
};

absl::StatusOr<std::string> ReadJson(const InputFile& file) {
  uint64_t size = 0;
  FARHAND_RETURN_IF_ERROR(
      file.Read(0, &size, kLengthBytes, "the header's length"));
  if (size > kMaxJsonBytes) {
    return Invalid("its header claims ", size, " bytes, above the limit of ",
                   kMaxJsonBytes, "; it is damaged, or not a safetensors file");
  }
  FARHAND_RETURN_IF_ERROR(
      file.CheckHas(kLengthBytes, static_cast<int64_t>(size), "the header"));
  std::string text(size, '\0');
  FARHAND_RETURN_IF_ERROR(
      file.Read(kLengthBytes, text.data(), std::ssize(text), "the header"));
  return text;
}

}  // namespace

absl::StatusOr<std::vector<StoredTensor>> ReadSafetensorsHeader(
    const InputFile& file) {
  FARHAND_ASSIGN_OR_RETURN(const std::string text, ReadJson(file));
  absl::StatusOr<std::vector<Entry>> entries = EntryCollector().Parse(text);
  if (!entries.ok()) return WithContext("damaged header", entries.status());
  std::ranges::stable_sort(*entries, {}, [](const Entry& entry) {
    return std::pair(entry.tensor.offset, entry.end);
  });

  const int64_t data = kLengthBytes + std::ssize(text);
  std::vector<StoredTensor> tensors;
  int64_t covered = 0;
  for (auto& [tensor, end] : *entries) {
    const std::string what = "tensor " + Quote(tensor.name);
    if (tensor.offset < covered)
      return Invalid("damaged header: ", what, " overlaps ",
                     Quote(tensors.back().name));
    if (tensor.offset > covered)
      return Invalid("damaged header: there is a gap before ", what);
    tensor.offset += data;
    FARHAND_RETURN_IF_ERROR(file.CheckHas(tensor.offset, end - covered, what));
    covered = end;
    tensors.push_back(std::move(tensor));
  }
  if (data + covered < file.size())
    return Invalid("damaged: ", file.size() - data - covered,
                   " bytes follow the last tensor");
  return tensors;
}

absl::StatusOr<std::string> FormatSafetensorsHeader(
    std::vector<StoredTensor>& tensors) {
  std::ranges::stable_sort(
      tensors, std::greater(),
      [](const StoredTensor& tensor) { return ByteWidth(tensor.spec.dtype); });
  Json json = Json::object();
  int64_t offset = 0;
  for (const StoredTensor& tensor : tensors) {
    const TensorSpec& spec = tensor.spec;
    const size_t code = static_cast<size_t>(spec.dtype) - 1;
    if (code >= kCodes.size())
      return Invalid("tensor ", Quote(tensor.name),
                     ": safetensors files cannot hold ", DTypeName(spec.dtype));
    if (tensor.name == kMetadata || json.contains(tensor.name))
      return Invalid("the name ", Quote(tensor.name), " is taken");
    json[tensor.name] = {{"dtype", kCodes[code]},
                         {"shape", spec.shape},
                         {"data_offsets", {offset, offset + spec.bytes()}}};
    offset += spec.bytes();
  }
  std::string text;
  try {
    text = json.dump();
  } catch (const Json::type_error&) {
    return Invalid("the tensors' names must be UTF-8");
  }
  text.append(-text.size() % kLengthBytes, ' ');
  const uint64_t size = text.size();
  if (size > kMaxJsonBytes)
    return Invalid("its header would take ", size,
                   " bytes, above the limit of ", kMaxJsonBytes);
  return text.insert(0, reinterpret_cast<const char*>(&size), kLengthBytes);
}

}  // namespace farhand::internal
