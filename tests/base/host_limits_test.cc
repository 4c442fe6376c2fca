#include "base/host_limits.h"

#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

constexpr const char* kNoLimitInVersion1 = "9223372036854771712";

// Makes a folder that stands for "/". `files` are below /sys/fs/cgroup, unless
// their paths are absolute.
std::string FakeRoot(const std::string& membership,
                     std::map<std::string, std::string> files,
                     const std::string& mountinfo = "") {
  static int roots = 0;
  std::string root = absl::StrCat(testing::TempDir(), "root", ++roots);
  files["/proc/self/cgroup"] = membership;
  files["/proc/self/mountinfo"] = mountinfo;
  for (const auto& [name, content] : files) {
    const std::filesystem::path path =
        absl::StrCat(root, name[0] == '/' ? "" : "/sys/fs/cgroup/", name);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content << '\n';
  }
  return root;
}

TEST(HostLimits, TheTightestAncestorCountsInVersion2) {
  for (const std::string level : {"", "slurm/", "slurm/job/", "slurm/job/0/"}) {
    std::map<std::string, std::string> files = {
        {"slurm/memory.max", "max"},
        {"slurm/cpu.max", "max 100000"},
        {"slurm/job/0/memory.max", "9000"},
        {"slurm/job/0/cpu.max", "900000 100000"},
        {"slurm/other/memory.max", "1"},
        {"slurm/job/0/child/cpu.max", "1000 100000"}};
    files[level + "memory.max"] = "4096";
    files[level + "cpu.max"] = "125000 50000";
    const std::string root = FakeRoot("0::/slurm/job/0", files);
    EXPECT_EQ(CgroupMemoryLimit(root), 4096) << level;
    EXPECT_EQ(CgroupCoreLimit(root), 3) << level;
  }
}

TEST(HostLimits, MemoryHighIsALimit) {
  EXPECT_EQ(CgroupMemoryLimit(FakeRoot("0::/a", {{"a/memory.max", "8192"},
                                                 {"a/memory.high", "4096"}})),
            4096);
}

TEST(HostLimits, EachControllerHasItsOwnPathInVersion1) {
  for (const std::string cpu : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
    const std::string root = FakeRoot(
        "5:cpuset:/wrong\n4:memory:/job:7/step\n3:" + cpu + ":/b/c\n0::/wrong",
        {{"memory/memory.limit_in_bytes", kNoLimitInVersion1},
         {"memory/job:7/memory.limit_in_bytes", "4096"},
         {"memory/job:7/step/memory.limit_in_bytes", kNoLimitInVersion1},
         {"memory/wrong/memory.limit_in_bytes", "1"},
         {cpu + "/b/cpu.cfs_quota_us", "200000"},
         {cpu + "/b/cpu.cfs_period_us", "100000"},
         {cpu + "/b/c/cpu.cfs_quota_us", "-1"},
         {cpu + "/b/c/cpu.cfs_period_us", "100000"},
         {cpu + "/wrong/cpu.cfs_quota_us", "1000"},
         {cpu + "/wrong/cpu.cfs_period_us", "100000"}});
    EXPECT_EQ(CgroupMemoryLimit(root), 4096);
    EXPECT_EQ(CgroupCoreLimit(root), 2) << cpu;
  }
}

TEST(HostLimits, AHybridHostHasControllersInBothVersions) {
  const std::string root = FakeRoot("4:memory:/a\n0::/b",
                                    {{"memory/a/memory.limit_in_bytes", "4096"},
                                     {"unified/b/cpu.max", "1000 100000"}});
  EXPECT_EQ(CgroupMemoryLimit(root), 4096);
  EXPECT_EQ(CgroupCoreLimit(root), 1);
}

TEST(HostLimits, AContainersMountMayStartBelowTheTop) {
  EXPECT_EQ(
      CgroupMemoryLimit(FakeRoot("4:memory:/docker/abc",
                                 {{"memory/memory.limit_in_bytes", "4096"}})),
      4096);
  EXPECT_EQ(CgroupMemoryLimit(
                FakeRoot("0::/docker/abc/app",
                         {{"memory.max", "8192"}, {"app/memory.max", "4096"}})),
            4096);
  // The container has a system.slice of its own, which the process is not in.
  EXPECT_EQ(
      CgroupMemoryLimit(FakeRoot(
          "0::/system.slice/abc",
          {{"memory.max", "4096"}, {"system.slice/memory.max", "1"}},
          "9 1 0:9 /system.slice/abc /sys/fs/cgroup rw - cgroup2 none rw")),
      4096);
}

TEST(HostLimits, Version1ReportsTheLimitOfAHiddenAncestor) {
  EXPECT_EQ(
      CgroupMemoryLimit(FakeRoot(
          "4:memory:/pod/abc",
          {{"memory/memory.limit_in_bytes", kNoLimitInVersion1},
           {"memory/memory.stat", "rss 1\nhierarchical_memory_limit 4096"}})),
      4096);
}

TEST(HostLimits, FindsAMountInAnUnusualPlaceButNotAnotherCgroups) {
  EXPECT_EQ(
      CgroupMemoryLimit(FakeRoot(
          "4:memory,pids:/job",
          {{"/my groups/job/memory.limit_in_bytes", "4096"},
           {"/other/memory.limit_in_bytes", "1"}},
          "8 1 0:9 / /my\\040groups rw shared:1 - cgroup none rw,memory,pids\n"
          "9 1 0:9 /jo /other rw - cgroup none rw,memory,pids")),
      4096);
}

TEST(HostLimits, MissingAndMalformedFilesSetNoLimit) {
  for (const std::string& root :
       {testing::TempDir() + "nowhere",
        FakeRoot("4:memory:/",
                 {{"memory/memory.limit_in_bytes", kNoLimitInVersion1}}),
        FakeRoot("0::/../a", {{"memory.max", "max"}, {"../a/memory.max", "1"}}),
        FakeRoot("junk\n0::a\n::", {{"memory.max", ""}, {"cpu.max", "5 0"}},
                 " - cgroup2 \n - cgroup ")}) {
    EXPECT_EQ(CgroupMemoryLimit(root), std::nullopt) << root;
    EXPECT_EQ(CgroupCoreLimit(root), std::nullopt) << root;
  }
}

TEST(HostLimits, TheHostAndTheAffinityMaskAreLimitsToo) {
  EXPECT_GT(UsableMemory(), 0);
  EXPECT_LE(UsableMemory(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::thread([] {
    cpu_set_t one_core = {};
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one_core), &one_core), 0);
    EXPECT_EQ(UsableCores(), 1);
  }).join();
}

}  // namespace
}  // namespace farhand::internal
