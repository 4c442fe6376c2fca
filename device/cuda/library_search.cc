#include "device/cuda/library_search.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace farhand::internal::cuda {
namespace {

namespace fs = std::filesystem;

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Where NVIDIA's wheels put their libraries.
fs::path InWheels(const fs::path& packages) {
  return packages / "nvidia" / absl::StrCat("cu", CUDART_VERSION / 1000) /
         "lib";
}

// The folders of Python packages that hold this backend.
void AddOwnEnvironment(std::vector<fs::path>& folders) {
  Dl_info self = {};
  if (dladdr(reinterpret_cast<void*>(&LibraryCandidates), &self) == 0) return;
  std::error_code ignored;
  for (fs::path folder = fs::weakly_canonical(self.dli_fname, ignored);
       folder.has_relative_path(); folder = folder.parent_path()) {
    if (!folder.native().ends_with("-packages")) continue;
    folders.push_back(InWheels(folder));
    folders.push_back(folder.parent_path().parent_path());  // conda's lib/
  }
}

void AddEnvironment(const fs::path& prefix, std::vector<fs::path>& folders) {
  folders.push_back(prefix / "lib");
  std::error_code error;
  for (fs::directory_iterator entry(prefix / "lib", error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    if (!entry->path().filename().native().starts_with("python3")) continue;
    folders.push_back(InWheels(entry->path() / "site-packages"));
    folders.push_back(InWheels(entry->path() / "dist-packages"));
  }
}

std::vector<fs::path> Folders() {
  const fs::path toolkit = Variable("CUDA_HOME");
  std::vector<fs::path> folders = {toolkit / "lib64", toolkit / "lib"};
  AddOwnEnvironment(folders);
  AddEnvironment(Variable("VIRTUAL_ENV"), folders);
  AddEnvironment(Variable("CONDA_PREFIX"), folders);
  for (const std::string_view programs : absl::StrSplit(Variable("PATH"), ':'))
    AddEnvironment((fs::path(programs) / "..").lexically_normal(), folders);
  AddEnvironment(fs::path(Variable("HOME")) / ".local", folders);
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

}  // namespace

std::vector<std::string> LibraryCandidates(const std::string& name) {
  std::vector<std::string> files = {name};
  for (const fs::path& folder : Folders()) {
    const fs::path file = folder / name;
    // Never load code from wherever the worker happens to be started.
    if (std::error_code ignored; file.is_absolute() &&
                                 fs::exists(file, ignored) &&
                                 std::ranges::count(files, file.native()) == 0)
      files.push_back(file);
  }
  return files;
}

}  // namespace farhand::internal::cuda
