#include "tools/bench/gpu_bench.h"

#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/subprocess.h"
#include "tools/bench/samples.h"

namespace farhand::internal {
namespace {

struct GpuSizes {
  int64_t stream_bytes;
  int64_t matrix_side;
  int64_t transfer_bytes;
  int64_t chain_length;
  int repeats;  // Queued at once, so that the wait at the end counts for
                // little.
  int samples;
};
constexpr GpuSizes kFullSizes = {int64_t{1} << 30, 8192, 256 << 20,
                                 100'000,          20,   7};
constexpr GpuSizes kQuickSizes = {1 << 20, 64, 1 << 20, 100, 2, 1};

// The same work, timed the same way. Prints seconds for a matmul, then for an
// add.
constexpr const char* kTorchScript = R"(
import statistics, sys, time
import torch

side, chain, repeats, samples = map(int, sys.argv[1:])

def seconds(step, x, count):
    times = []
    for _ in range(samples + 1):
        start, y = time.perf_counter(), x
        for _ in range(count):
            y = step(y)
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / count)
    return statistics.median(times[1:])

matrix = torch.full((side, side), 1 / side, dtype=torch.bfloat16, device="cuda")
one = torch.ones(16, device="cuda")
print("seconds", seconds(lambda y: y @ matrix, matrix, repeats))
print("seconds", seconds(lambda y: y + one, one, chain))
)";

// Empty if PyTorch is not there, or has no GPU.
std::vector<double> TorchSeconds(const GpuSizes& sizes) {
  const auto python = Subprocess::Start(
      {"/usr/bin/env", "python3", "-c", kTorchScript,
       absl::StrCat(sizes.matrix_side), absl::StrCat(sizes.chain_length),
       absl::StrCat(sizes.repeats), absl::StrCat(sizes.samples)},
      Subprocess::Stderr::kMergeWithStdout);
  std::vector<double> seconds;
  const absl::Time deadline = absl::Now() + absl::Minutes(3);
  while (python.ok() && seconds.size() < 2) {
    const absl::StatusOr<std::string> line = (*python)->ReadLine(deadline);
    if (!line.ok()) return {};
    if (double value = 0; line->starts_with("seconds ") &&
                          absl::SimpleAtod(line->substr(8), &value))
      seconds.push_back(value);
  }
  return seconds;
}

// The median, after one run to warm up.
absl::StatusOr<double> WarmSeconds(const GpuSizes& sizes,
                                   absl::FunctionRef<absl::Status()> work) {
  FARHAND_RETURN_IF_ERROR(work());
  Samples samples;
  FARHAND_RETURN_IF_ERROR(samples.Take(sizes.samples, work));
  return samples.MedianSeconds();
}

// Of one step in a series, whose last result must be all `expected`.
absl::StatusOr<double> StepSeconds(
    const GpuSizes& sizes, int64_t count, const Tensor& start, double expected,
    absl::FunctionRef<Tensor(const Tensor&)> step) {
  Tensor last;
  FARHAND_ASSIGN_OR_RETURN(const double seconds, WarmSeconds(sizes, [&] {
                             last = start;
                             for (int64_t i = 0; i < count; ++i)
                               last = step(last);
                             return last.Wait();
                           }));
  FARHAND_RETURN_IF_ERROR(
      ExpectAll(Cast(Min(Equal(last, expected)), DType::kFloat32), 1));
  return seconds / static_cast<double>(count);
}

absl::Status MeasureBandwidth(const Session& session, const Device& gpu,
                              const GpuSizes& sizes,
                              std::vector<BenchRow>& rows) {
  const int64_t elements = sizes.stream_bytes / 4;
  const Tensor a = session.Fill({elements}, 1, DType::kFloat32, gpu);
  const Tensor b = session.Fill({elements}, 2, DType::kFloat32, gpu);
  // A cast to the same dtype is one cudaMemcpyAsync.
  FARHAND_ASSIGN_OR_RETURN(
      const double copy,
      StepSeconds(sizes, sizes.repeats, a, 1,
                  [&](const Tensor&) { return Cast(a, a.dtype()); }));
  FARHAND_ASSIGN_OR_RETURN(const double add,
                           StepSeconds(sizes, sizes.repeats, a, 3,
                                       [&](const Tensor&) { return a + b; }));
  FARHAND_ASSIGN_OR_RETURN(
      const double sum,
      StepSeconds(sizes, sizes.repeats, a, static_cast<double>(elements),
                  [&](const Tensor&) { return Sum(a); }));
  const double gigabytes = static_cast<double>(sizes.stream_bytes) / 1e9;
  const double floor = 2 * gigabytes / copy;  // Bytes read and written.
  rows.push_back({"GPU: copy", floor, "GB/s"});
  rows.push_back({"GPU: add", 3 * gigabytes / add, "GB/s",
                  3 * gigabytes / add / floor, "x the copy"});
  rows.push_back({"GPU: sum", gigabytes / sum, "GB/s", gigabytes / sum / floor,
                  "x the copy"});
  return absl::OkStatus();
}

absl::Status MeasureBesideTorch(const Session& session, const Device& gpu,
                                const GpuSizes& sizes,
                                const std::vector<double>& torch,
                                std::vector<BenchRow>& rows) {
  const auto side = static_cast<double>(sizes.matrix_side);
  const Tensor matrix = session.Fill({sizes.matrix_side, sizes.matrix_side},
                                     1 / side, DType::kBFloat16, gpu);
  const Tensor one = session.Fill({16}, 1, DType::kFloat32, gpu);
  FARHAND_ASSIGN_OR_RETURN(
      const double matmul,
      StepSeconds(sizes, sizes.repeats, matrix, 1 / side,
                  [&](const Tensor& y) { return MatMul(y, matrix); }));
  FARHAND_ASSIGN_OR_RETURN(
      const double add, StepSeconds(sizes, sizes.chain_length, one,
                                    static_cast<double>(sizes.chain_length + 1),
                                    [&](const Tensor& y) { return y + one; }));
  rows.push_back({"GPU: bfloat16 matmul",
                  2 * side * side * side / matmul / 1e12, "TFLOP/s"});
  rows.push_back({"GPU: chain of adds on 16 floats", 1 / add, "ops/s"});
  if (!torch.empty()) {
    rows.end()[-2].ratio = torch[0] / matmul;
    rows.back().ratio = torch[1] / add;
    rows.end()[-2].ratio_unit = rows.back().ratio_unit = "x local PyTorch";
  }
  return absl::OkStatus();
}

absl::Status MeasureTransfers(const Session& session, const Device& gpu,
                              const Device& cpu, const GpuSizes& sizes,
                              std::vector<BenchRow>& rows) {
  FARHAND_ASSIGN_OR_RETURN(
      const HostTensor host,
      HostTensor::FromVector({sizes.transfer_bytes / 4},
                             std::vector<float>(sizes.transfer_bytes / 4, 7)));
  std::vector<double>
      seconds;  // Upload and fetch, on the CPU and then on the GPU.
  for (const Device& device : {cpu, gpu}) {
    Tensor tensor;
    FARHAND_ASSIGN_OR_RETURN(
        seconds.emplace_back(), WarmSeconds(sizes, [&] {
          return (tensor = session.Upload(host, device)).Wait();
        }));
    FARHAND_ASSIGN_OR_RETURN(seconds.emplace_back(), WarmSeconds(sizes, [&] {
                               return tensor.Fetch().status();
                             }));
    FARHAND_RETURN_IF_ERROR(ExpectAll(tensor, 7));
  }
  const double gigabytes = static_cast<double>(sizes.transfer_bytes) / 1e9;
  rows.push_back({"GPU: upload", gigabytes / seconds[2], "GB/s",
                  seconds[0] / seconds[2], "x to the CPU"});
  rows.push_back({"GPU: fetch", gigabytes / seconds[3], "GB/s",
                  seconds[1] / seconds[3], "x from the CPU"});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<BenchRow>> MeasureGpu(const Session& session,
                                                 const Device& gpu,
                                                 const Device& cpu,
                                                 bool quick) {
  const GpuSizes& sizes = quick ? kQuickSizes : kFullSizes;
  // Before the worker uses the GPU, which it may then have to itself.
  const std::vector<double> torch = TorchSeconds(sizes);
  std::vector<BenchRow> rows;
  FARHAND_RETURN_IF_ERROR(MeasureBandwidth(session, gpu, sizes, rows));
  FARHAND_RETURN_IF_ERROR(MeasureBesideTorch(session, gpu, sizes, torch, rows));
  FARHAND_RETURN_IF_ERROR(MeasureTransfers(session, gpu, cpu, sizes, rows));
  return rows;
}

}  // namespace farhand::internal
