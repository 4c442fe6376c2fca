#include "tools/bench/table_bench.h"

#include <atomic>
#include <thread>

#include "remote_mgr/remote_mgr.h"
#include "tools/bench/samples.h"

namespace farhand::internal {
namespace {

constexpr uint64_t kTableSize = 10'000;
constexpr int kTableReaders = 8;

absl::Status AddHandle(RemoteMgr& table, uint64_t op) {
  return table.Add(std::make_shared<TensorHandle>(
      HandleId(op), TensorSpec{.shape = {1}}, nullptr));
}

bool LookUpMany(const RemoteMgr& table, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    if (!table.Get(HandleId(i % kTableSize)).ok()) return false;
  }
  return true;
}

absl::Status LookUpBesideWriter(RemoteMgr& table, uint64_t count) {
  std::atomic<int> reading = kTableReaders;
  std::atomic<bool> all_found = true;
  std::vector<std::jthread> readers(kTableReaders);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      if (!LookUpMany(table, count / kTableReaders)) all_found = false;
      --reading;
    });
  }
  while (reading > 0) {
    FARHAND_RETURN_IF_ERROR(AddHandle(table, kTableSize));
    FARHAND_RETURN_IF_ERROR(table.Delete(HandleId(kTableSize)));
  }
  return all_found ? absl::OkStatus() : WrongResult();
}

}  // namespace

absl::StatusOr<std::vector<BenchRow>> MeasureTable(bool quick) {
  const uint64_t count = quick ? 8'000 : 2'000'000;
  const std::shared_ptr<RemoteMgr> table = RemoteMgr::Create();
  for (uint64_t op = 0; op < kTableSize; ++op)
    FARHAND_RETURN_IF_ERROR(AddHandle(*table, op));
  Samples alone;
  Samples contended;
  for (int round = 0; round < 5; ++round) {
    FARHAND_RETURN_IF_ERROR(alone.Take(1, [&] {
      return LookUpMany(*table, count) ? absl::OkStatus() : WrongResult();
    }));
    FARHAND_RETURN_IF_ERROR(
        contended.Take(1, [&] { return LookUpBesideWriter(*table, count); }));
  }
  const double rate = static_cast<double>(count) / alone.MedianSeconds();
  const double share = alone.MedianSeconds() / contended.MedianSeconds();
  return std::vector<BenchRow>{{"RemoteMgr lookups, 1 thread", rate, "ops/s"},
                               {"the same, 8 threads and a writer",
                                rate * share, "ops/s", share, "x one thread"}};
}

}  // namespace farhand::internal
