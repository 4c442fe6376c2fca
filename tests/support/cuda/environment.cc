#include "tests/support/cuda/environment.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace farhand::internal::stand_in {
namespace {

// Reads `fields`, which the variable separates with `separator`. Returns false
// if it is unset or empty.
template <typename... Fields>
bool Read(const std::string& suffix, char separator, Fields&... fields) {
  const std::string name = "FARHAND_STAND_IN_" + suffix;
  const char* const value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return false;
  std::string words = value;
  for (char& character : words) {
    if (character == separator) character = ' ';
  }
  std::istringstream stream(words);
  if ((stream >> ... >> fields) && stream.eof()) return true;
  std::fprintf(stderr, "CUDA stand-in: %s cannot be %s\n", name.c_str(), value);
  std::abort();
}

}  // namespace

Settings SettingsFromEnvironment() {
  Settings settings;
  Read("GPUS", ' ', settings.gpus);
  if (int major = 0, minor = 0; Read("CAPABILITY", '.', major, minor))
    settings.capability = 10 * major + minor;
  Read("MEMORY", ' ', settings.memory);
  Read("MEMORY_OF_OTHERS", ' ', settings.memory_of_others);
  Read("LOSSY_PEERS", ' ', settings.lossy_peers);
  Read("SEED", ' ', settings.seed);
  if (const char* const folder = std::getenv("FARHAND_STAND_IN_EXCLUSIVE"))
    settings.exclusive_folder = folder;
  return settings;
}

std::optional<NamedFailure> FailureFromEnvironment() {
  NamedFailure failure;
  if (!Read("FAIL", ':', failure.function, failure.count, failure.error))
    return std::nullopt;
  return failure;
}

}  // namespace farhand::internal::stand_in
