// Controls the stand-in for the CUDA runtime and cuBLAS, on which the real CUDA
// backend runs without a GPU. Kernels run on the PTX interpreter in ptx/.
//
// It takes every liberty that CUDA allows, so that mistakes show:
// - A stream runs its work only when something asks after it or waits for it.
// - Host code that touches device memory crashes, and new memory is garbage.
// - Work may use an allocation only if streams, events or the host's waits
// order
//   the work after the allocation and before its release.
// - A fault is printed to stderr, and every later call fails, as in CUDA.
//
// All of these functions are thread-safe, and affect only this process.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_STAND_IN_H_
#define FARHAND_TESTS_SUPPORT_CUDA_STAND_IN_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace farhand::internal::stand_in {

// Each starts from the environment variable in its comment, if that is set.
struct Settings {
  // FARHAND_STAND_IN_GPUS.
  int gpus = 2;
  // FARHAND_STAND_IN_CAPABILITY, as "9.0". CUB asks only once, so change it
  // before the first kernel runs.
  int capability = 90;
  // FARHAND_STAND_IN_MEMORY: each GPU's total, in bytes.
  int64_t memory = int64_t{8} << 30;
  // FARHAND_STAND_IN_MEMORY_OF_OTHERS: what other processes hold on each GPU.
  int64_t memory_of_others = 0;
  // FARHAND_STAND_IN_EXCLUSIVE: unless empty, the GPUs are in exclusive-process
  // mode. Making a context locks the file gpu<n> in this folder.
  std::string exclusive_folder;
  // FARHAND_STAND_IN_LOSSY_PEERS=1: a copy between GPUs writes nothing if
  // either buffer's pool was opened to the other GPU, as can happen with an
  // IOMMU.
  bool lossy_peers = false;
  // FARHAND_STAND_IN_SEED: decides the order of threads, and shared garbage.
  uint64_t seed = 1;
  // While true, no kernel, copy or GEMM starts. What comes after one in a
  // stream is not ready, and waiting for it blocks.
  bool paused = false;
  // While true, cublasCreate blocks. It is counted before it does.
  bool holds_cublas_create = false;
};

Settings GetSettings();
void SetSettings(const Settings& settings);

// Sets one field: Set(&Settings::paused, true).
template <typename Field, typename Value>
void Set(Field Settings::* field, const Value& value) {
  Settings settings = GetSettings();
  settings.*field = value;
  SetSettings(settings);
}

// Makes the next `count` calls of `function` do nothing and return `error`, a
// cudaError_t or a cublasStatus_t. Also FARHAND_STAND_IN_FAIL, as
// "cudaMemPoolCreate:1:2" for a function, a count and an error.
void FailNextCalls(std::string_view function, int count, int error);

struct KernelCounts {
  std::string name;  // Demangled.
  int64_t launches = 0;
  // Summed over threads, when a launch has run. An instruction counts even if
  // its guard is false.
  int64_t instructions = 0;
};

struct Counters {
  // By the exported name, such as "cudaEventQuery" or "cublasCreate_v2".
  std::map<std::string, int64_t, std::less<>> calls;
  // Every kernel that is linked in, launched or not.
  std::vector<KernelCounts> kernels;
  // The batch count of each GEMM call, in order.
  std::vector<int64_t> gemm_batches;
};

Counters GetCounters();
void ResetCounters();

// Calls of `function` since the counters were reset.
int64_t Calls(std::string_view function);

bool HasContext(int gpu);

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_STAND_IN_H_
