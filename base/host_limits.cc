#include "base/host_limits.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace farhand::internal {
namespace {

using Limit = std::optional<int64_t>;

// Cgroup v1 has a hierarchy for each controller, such as "memory". Version 2
// has a single one, which /proc/self/cgroup lists with no controller's name.
constexpr std::string_view kVersion2;

Limit Tighter(Limit a, Limit b) { return a && b ? std::min(a, b) : a ? a : b; }

// The kernel writes "no limit" as "max" or -1.
Limit ParseLimit(std::string_view text) {
  int64_t number = 0;
  return absl::SimpleAtoi(text, &number) && number > 0 ? Limit(number)
                                                       : std::nullopt;
}

Limit CoresFor(Limit quota, Limit period) {
  return quota && period ? Limit((*quota - 1) / *period + 1) : std::nullopt;
}

std::vector<std::string> ReadLines(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

std::string FirstLine(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

bool ListHas(std::string_view comma_separated, std::string_view item) {
  return absl::StrContains(absl::StrCat(",", comma_separated, ","),
                           absl::StrCat(",", item, ","));
}

// Decodes a path of /proc/self/mountinfo. Like every path below, the result has
// no slash at its end, so the top is "".
std::string DecodeMountPath(std::string_view field) {
  return absl::StrReplaceAll(
      absl::StripSuffix(field, "/"),
      {{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}});
}

// Finds the folders that hold the limits of this process.
class CgroupFolders {
 public:
  explicit CgroupFolders(std::string_view root)
      : root_(root),
        memberships_(ReadLines(root_ + "/proc/self/cgroup")),
        mounts_(ReadLines(root_ + "/proc/self/mountinfo")) {}

  // The process's own cgroup in the hierarchy of `controller`, then each
  // ancestor that a mount shows.
  std::vector<std::string> Of(std::string_view controller) const {
    const std::string cgroup = OwnCgroup(controller);
    std::vector<std::string> folders;
    for (const auto& [mount_point, top] : Mounts(controller, cgroup)) {
      const std::string mount = root_ + mount_point;
      if (!Exists(mount)) continue;
      std::string_view path = top.empty()
                                  ? VisiblePart(mount, cgroup)
                                  : std::string_view(cgroup).substr(top.size());
      for (; !path.empty(); path = path.substr(0, path.rfind('/')))
        folders.push_back(absl::StrCat(mount, path));
      folders.push_back(mount);
    }
    return folders;
  }

 private:
  static bool Exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
  }

  // A container may be told its cgroup's whole path, while its mount starts
  // further down. Returns the longest tail of that path that the mount has, or
  // else the whole path.
  static std::string_view VisiblePart(const std::string& mount,
                                      std::string_view cgroup) {
    for (size_t start = 0; start < cgroup.size();
         start = cgroup.find('/', start + 1)) {
      if (Exists(absl::StrCat(mount, cgroup.substr(start))))
        return cgroup.substr(start);
    }
    return cgroup;
  }

  // Each line is "ID:CONTROLLERS:PATH". A path with ".." lies outside the
  // process's cgroup namespace, where no mount reaches.
  std::string OwnCgroup(std::string_view controller) const {
    for (const std::string& line : memberships_) {
      const std::vector<std::string_view> fields =
          absl::StrSplit(line, absl::MaxSplits(':', 2));
      if (fields.size() == 3 && ListHas(fields[1], controller) &&
          fields[2].starts_with('/') &&
          !absl::StrContains(absl::StrCat(fields[2], "/"), "/../"))
        return std::string(absl::StripSuffix(fields[2], "/"));
    }
    return "";
  }

  // Maps each mount point that may show `cgroup` to the cgroup at its top. The
  // usual places are always tried, since a sandbox may put a tree there that
  // mountinfo does not describe.
  std::map<std::string, std::string> Mounts(std::string_view controller,
                                            const std::string& cgroup) const {
    std::map<std::string, std::string> mounts = {
        {controller == kVersion2 ? "/sys/fs/cgroup"
                                 : absl::StrCat("/sys/fs/cgroup/", controller),
         ""}};
    if (controller == kVersion2) mounts["/sys/fs/cgroup/unified"];
    if (controller == "cpu") {
      mounts["/sys/fs/cgroup/cpu,cpuacct"];
      mounts["/sys/fs/cgroup/cpuacct,cpu"];
    }
    // Each line is "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE
    // OPTIONS".
    for (const std::string_view line : mounts_) {
      if (!absl::StrContains(
              line, controller == kVersion2 ? " - cgroup2 " : " - cgroup "))
        continue;
      const std::vector<std::string_view> fields = absl::StrSplit(line, ' ');
      if (fields.size() < 5 ||
          (controller != kVersion2 && !ListHas(fields.back(), controller)))
        continue;
      const std::string top = DecodeMountPath(fields[3]);
      if ((cgroup + "/").starts_with(top + "/"))
        mounts[DecodeMountPath(fields[4])] = top;
    }
    return mounts;
  }

  const std::string root_;
  const std::vector<std::string> memberships_;
  const std::vector<std::string> mounts_;
};

int CoresInAffinityMask() {
  // One cpu_set_t holds 1,024 cores, and the call fails on a host with more.
  std::array<cpu_set_t, 8> mask = {};
  return sched_getaffinity(0, sizeof(mask), mask.data()) == 0
             ? CPU_COUNT_S(sizeof(mask), mask.data())
             : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

std::optional<int64_t> CgroupMemoryLimit(std::string_view root) {
  const CgroupFolders folders(root);
  Limit bytes;
  for (const std::string& folder : folders.Of(kVersion2)) {
    for (const char* file : {"/memory.max", "/memory.high"})
      bytes = Tighter(bytes, ParseLimit(FirstLine(folder + file)));
  }
  const std::vector<std::string> version1 = folders.Of("memory");
  for (const std::string& folder : version1) {
    bytes = Tighter(bytes,
                    ParseLimit(FirstLine(folder + "/memory.limit_in_bytes")));
  }
  for (const std::string& folder : version1) {
    // This figure also covers the ancestors that a container cannot see. It is
    // slow to read for a large subtree, so only the deepest cgroup is asked.
    const std::vector<std::string> lines = ReadLines(folder + "/memory.stat");
    for (std::string_view line : lines) {
      if (absl::ConsumePrefix(&line, "hierarchical_memory_limit "))
        bytes = Tighter(bytes, ParseLimit(line));
    }
    if (!lines.empty()) break;
  }
  // Version 1 writes "no limit" as a number just below 2^63.
  return bytes < int64_t{1} << 62 ? bytes : std::nullopt;
}

std::optional<int64_t> CgroupCoreLimit(std::string_view root) {
  const CgroupFolders folders(root);
  Limit cores;
  for (const std::string& folder : folders.Of(kVersion2)) {
    const std::pair<std::string, std::string> quota_and_period =
        absl::StrSplit(FirstLine(folder + "/cpu.max"), ' ');
    cores = Tighter(cores, CoresFor(ParseLimit(quota_and_period.first),
                                    ParseLimit(quota_and_period.second)));
  }
  for (const std::string& folder : folders.Of("cpu")) {
    cores = Tighter(
        cores, CoresFor(ParseLimit(FirstLine(folder + "/cpu.cfs_quota_us")),
                        ParseLimit(FirstLine(folder + "/cpu.cfs_period_us"))));
  }
  return cores;
}

int64_t UsableMemory() {
  const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(physical, CgroupMemoryLimit().value_or(physical));
}

int UsableCores() {
  const int64_t allowed = std::max(CoresInAffinityMask(), 1);
  return static_cast<int>(
      std::min(allowed, CgroupCoreLimit().value_or(allowed)));
}

}  // namespace farhand::internal
