// How much of the host this process may use. Slurm, systemd and container
// engines set their limits on the process's cgroup or on one of its ancestors,
// so the tightest limit on that path counts, in cgroup v1 and v2 alike.
//
// Each call reads a few small files under /proc and /sys, and keeps nothing. A
// file that is missing or malformed sets no limit. Thread-safe.

#ifndef FARHAND_BASE_HOST_LIMITS_H_
#define FARHAND_BASE_HOST_LIMITS_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace farhand::internal {

// The host's physical memory in bytes, or CgroupMemoryLimit() if that is less.
int64_t UsableMemory();

// The cores in the calling thread's affinity mask, or CgroupCoreLimit() if that
// is less. At least 1.
int UsableCores();

// In the two functions below, `root` is a folder that stands for "/" in tests.

// The bytes past which the kernel kills the process or, in the case of
// memory.high, slows it to a crawl. Empty if there is no such limit.
std::optional<int64_t> CgroupMemoryLimit(std::string_view root = "");

// The CPU quota in cores, rounded up. Empty if there is no quota.
std::optional<int64_t> CgroupCoreLimit(std::string_view root = "");

}  // namespace farhand::internal

#endif  // FARHAND_BASE_HOST_LIMITS_H_
