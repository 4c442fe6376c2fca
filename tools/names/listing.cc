#include "tools/names/listing.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "nlohmann/json.hpp"
#include "tensor/tensor_spec.h"

namespace farhand::internal {
namespace {

// UTF-8 has control characters too, from C2 80 to C2 9F.
std::string Shown(const std::string& name) {
  const bool has_controls =
      std::ranges::adjacent_find(name, [](uint8_t a, uint8_t b) {
        return a == 0xc2 && b < 0xa0;
      }) != name.end();
  const std::string escaped =
      has_controls ? absl::CHexEscape(name) : absl::Utf8SafeCHexEscape(name);
  return escaped == name && name.find(' ') == std::string::npos
             ? name
             : "\"" + escaped + "\"";
}

}  // namespace

std::string FormatAsText(const std::vector<PublishedTensor>& tensors) {
  constexpr size_t kWidest = 60;
  size_t width = 0;
  for (const PublishedTensor& each : tensors)
    width = std::clamp(Shown(each.name).size(), width, kWidest);
  std::string text;
  for (const auto& [name, dtype, shape, device] : tensors) {
    const TensorSpec spec = {dtype, shape};
    absl::StrAppendFormat(&text, "%-*s  %-22s %10s  %s (%s)\n",
                          static_cast<int>(width), Shown(name), spec.ToString(),
                          FormatBytes(spec.bytes()), device.name(),
                          device.address());
  }
  return text;
}

std::string FormatAsJson(const std::vector<PublishedTensor>& tensors) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const auto& [name, dtype, shape, device] : tensors) {
    list.push_back({{"name", name},
                    {"dtype", DTypeName(dtype)},
                    {"shape", shape},
                    {"bytes", TensorSpec{dtype, shape}.bytes()},
                    {"device", device.name()},
                    {"address", device.address()}});
  }
  return list.dump(-1, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace) +
         "\n";
}

}  // namespace farhand::internal
