#include "tools/ssh/package.h"

#include <dlfcn.h>
#include <link.h>
#include <openssl/evp.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <vector>

#include "absl/strings/escaping.h"
#include "base/errors.h"
#include "base/own_binary.h"
#include "base/subprocess.h"
#include "tools/temporary_folder.h"

namespace farhand::internal {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> LoadedLibraries() {
  std::vector<fs::path> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, size_t /*size*/, void* list) {
        static_cast<std::vector<fs::path>*>(list)->emplace_back(
            loaded->dlpi_name);
        return 0;
      },
      &libraries);
  // The program itself and the kernel's vDSO have no folder.
  std::erase_if(libraries,
                [](const fs::path& path) { return !path.has_parent_path(); });
  return libraries;
}

// Maps each name in the package to its file.
std::map<std::string, fs::path> OwnFiles() {
  std::error_code ignored;  // Reading the files will say what is wrong.
  const auto folder_of = [&](const fs::path& file) {
    return fs::canonical(file, ignored).parent_path();
  };
  std::map<std::string, fs::path> files = {
      {"bin/farhand-worker", fs::canonical("/proc/self/exe", ignored)}};

  // This needs no GPU. It fails in a build without CUDA.
  dlopen("libfarhand_cuda.so", RTLD_NOW | RTLD_LOCAL);
  const std::vector<fs::path> libraries = LoadedLibraries();
  fs::path system;
  for (const fs::path& library : libraries) {
    if (library.filename() == "libc.so.6") system = folder_of(library);
  }
  for (const fs::path& library : libraries) {
    if (folder_of(library) != system)
      files["lib/" + library.filename().string()] =
          fs::absolute(library, ignored);
  }

  const fs::path root = fs::path(OwnBinary()).parent_path().parent_path();
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(root / "lib/pytorch", ignored)) {
    if (entry.is_regular_file(ignored) && entry.path().extension() != ".pyc")
      files[entry.path().lexically_relative(root)] = entry.path();
  }
  return files;
}

}  // namespace

absl::StatusOr<std::string> OwnDigest() {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(
      EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), EVP_sha256());
  std::vector<char> buffer(1 << 20);
  for (const auto& [name, path] : OwnFiles()) {
    EVP_DigestUpdate(hash.get(), name.c_str(), name.size() + 1);
    std::ifstream file(path);
    while (file.read(buffer.data(), std::ssize(buffer)).gcount() > 0)
      EVP_DigestUpdate(hash.get(), buffer.data(), file.gcount());
    if (!file.eof()) return Invalid("cannot read ", Quote(path.string()));
  }
  std::string digest(EVP_MD_CTX_get_size(hash.get()), '\0');
  EVP_DigestFinal(hash.get(), reinterpret_cast<unsigned char*>(digest.data()),
                  nullptr);
  return absl::BytesToHexString(digest);
}

absl::StatusOr<std::string> OwnArchive() {
  FARHAND_ASSIGN_OR_RETURN(const TemporaryFolder folder,
                           TemporaryFolder::Create());
  for (const auto& [name, path] : OwnFiles()) {
    const fs::path link = fs::path(folder.path()) / name;
    std::error_code error;
    fs::create_directories(link.parent_path(), error);
    if (!error) fs::create_symlink(path, link, error);
    if (error)
      return Invalid("cannot make ", Quote(link.string()), ": ",
                     error.message());
  }
  // Higher levels of gzip save a tenth of the size, in three times the time.
  FARHAND_ASSIGN_OR_RETURN(
      const std::unique_ptr<Subprocess> tar,
      Subprocess::Start({"/usr/bin/env", "tar", "--create", "--dereference",
                         "--use-compress-program=gzip -1", "--file=-",
                         "--directory=" + folder.path(), "bin", "lib"}));
  FARHAND_ASSIGN_OR_RETURN(const int status, tar->Wait(absl::InfiniteFuture()));
  if (status != 0) return Invalid("tar ended with status ", status);
  return tar->unread_output();
}

}  // namespace farhand::internal
