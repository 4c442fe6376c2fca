#include "base/own_binary.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <system_error>

namespace farhand::internal {
namespace {

// Unlike an exported function, it cannot be taken over by another library.
void Landmark() {}

}  // namespace

std::string OwnBinary() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&Landmark), &symbol,
          reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code ignored;
  return std::filesystem::canonical(
      *object->l_name != '\0' ? object->l_name : "/proc/self/exe", ignored);
}

}  // namespace farhand::internal
