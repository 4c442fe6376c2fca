#include "tensor/shard_index.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "nlohmann/json.hpp"

namespace farhand::internal {
namespace {

// The limit of a safetensors header, and about the most tensors that fit in it.
constexpr int64_t kMaxIndexBytes = 100'000'000;
constexpr size_t kMaxIndexKeys = 2'000'000;

// Takes the weight map from the parser's events, and skips all else, so that no
// tree is built. A method returns false to stop the parser.
class WeightMapCollector final : public nlohmann::json::json_sax_t {
 public:
  absl::StatusOr<std::vector<IndexedShard>> Parse(const std::string& text) && {
    if (!nlohmann::json::sax_parse(text, this)) return error_;
    if (!found_map_) return Invalid("it has no \"weight_map\"");
    return std::move(shards_);
  }

  bool null() override { return OtherValue(); }
  bool boolean(bool /*value*/) override { return OtherValue(); }
  bool number_integer(int64_t /*value*/) override { return OtherValue(); }
  bool number_unsigned(uint64_t /*value*/) override { return OtherValue(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return OtherValue();
  }
  bool binary(binary_t& /*value*/) override { return OtherValue(); }

  bool string(std::string& value) override {
    if (!in_map_ || depth_ != 2) return OtherValue();
    const auto [entry, added] = by_name_.try_emplace(value, shards_.size());
    if (added) shards_.push_back({value});
    shards_[entry->second].keys.push_back(key_);
    return true;
  }

  bool key(std::string& name) override {
    if (depth_ == 1) {
      in_map_ = name == "weight_map";
      if (in_map_ && std::exchange(found_map_, true))
        return Refuse("\"weight_map\" is listed twice");
    } else if (in_map_) {
      key_ = name;
      if (!keys_.insert(name).second)
        return Refuse(Quote(name), " is listed twice");
      if (keys_.size() > kMaxIndexKeys)
        return Refuse("it lists over ", kMaxIndexKeys, " tensors");
    }
    return true;
  }

  bool start_object(size_t /*size*/) override {
    return (depth_ < 2 || OtherValue()) && Nest(1);
  }
  bool start_array(size_t /*size*/) override { return OtherValue() && Nest(1); }
  bool end_object() override { return Nest(-1); }
  bool end_array() override { return Nest(-1); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    return Refuse("not JSON in UTF-8: ", Quote(error.what()));
  }

 private:
  // Any value but the outermost object, the weight map and a shard's name.
  bool OtherValue() {
    if (depth_ == 0) return Refuse("not a JSON object");
    if (!in_map_) return true;
    if (depth_ == 1) return Refuse("its \"weight_map\" must be an object");
    return Refuse("the shard of ", Quote(key_), " must be a file's name");
  }

  bool Nest(int change) {
    depth_ += change;
    return true;
  }

  template <typename... Parts>
  bool Refuse(const Parts&... parts) {
    error_ = Invalid(parts...);
    return false;
  }

  std::vector<IndexedShard> shards_;
  absl::flat_hash_map<std::string, size_t> by_name_;  // Places in `shards_`.
  absl::flat_hash_set<std::string> keys_;
  std::string key_;  // The one whose shard comes next.
  int depth_ = 0;    // How many objects and arrays are open.
  bool in_map_ = false;
  bool found_map_ = false;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<std::vector<IndexedShard>> ReadShardIndex(
    const InputFile& file) {
  if (file.size() > kMaxIndexBytes) {
    return Invalid("an index of ", file.size(), " bytes is above the limit of ",
                   kMaxIndexBytes);
  }
  std::string text(file.size(), '\0');
  FARHAND_RETURN_IF_ERROR(file.Read(0, text.data(), file.size(), "the index"));
  auto shards = WeightMapCollector().Parse(text);
  if (!shards.ok()) return WithContext("bad index", shards.status());
  return shards;
}

}  // namespace farhand::internal
