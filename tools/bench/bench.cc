#include "tools/bench/bench.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "client/daemon/daemon.h"
#include "client/farhand.h"
#include "tools/bench/floors.h"
#include "tools/bench/gpu_bench.h"
#include "tools/bench/samples.h"
#include "tools/bench/table_bench.h"
#include "tools/program.h"
#include "tools/self_signed.h"
#include "tools/worker_pair.h"

namespace farhand::internal {
namespace {

struct Effort {
  int rounds;
  int round_trips;  // In each round, as are the rest.
  int chain_length;
  int hops;
  int bulk_repeats;
};
constexpr Effort kFull = {.rounds = 9,
                          .round_trips = 2000,
                          .chain_length = 200'000,
                          .hops = 200,
                          .bulk_repeats = 5};
constexpr Effort kQuick = {.rounds = 1,
                           .round_trips = 20,
                           .chain_length = 1000,
                           .hops = 10,
                           .bulk_repeats = 1};

constexpr const char* kEchoRow = "bare gRPC echo";

class Benchmark {
 public:
  Benchmark(const Effort& effort, const Session& session, Device near,
            Device far, Floor& echo, Floor& tcp)
      : effort_(effort),
        session_(session),
        near_(std::move(near)),
        far_(std::move(far)),
        echo_floor_(echo),
        tcp_floor_(tcp) {}

  absl::StatusOr<std::vector<BenchRow>> Run() {
    std::vector<int32_t> counting(kBulkBytes / sizeof(int32_t));
    std::iota(counting.begin(), counting.end(), 0);
    FARHAND_ASSIGN_OR_RETURN(
        const HostTensor bulk,
        HostTensor::FromVector({kBulkBytes / 4}, std::move(counting)));
    for (int round = 0; round < effort_.rounds; ++round) {
      FARHAND_RETURN_IF_ERROR(MeasureOps());
      FARHAND_RETURN_IF_ERROR(MeasureBulk(bulk));
    }
    return Rows();
  }

 private:
  absl::Status MeasureOps() {
    const Tensor one = session_.Fill({16}, 1, DType::kFloat32, near_);
    FARHAND_RETURN_IF_ERROR(
        echo_.Take(effort_.round_trips, [&] { return echo_floor_.RunOnce(); }));
    FARHAND_RETURN_IF_ERROR(op_and_fetch_.Take(
        effort_.round_trips, [&] { return ExpectAll(one + one, 2); }));
    FARHAND_RETURN_IF_ERROR(chain_.Take(1, [&] {
      Tensor sum = one;
      for (int i = 0; i < effort_.chain_length; ++i) sum = sum + one;
      return ExpectAll(sum, static_cast<float>(effort_.chain_length + 1));
    }));
    return hops_.Take(1, [&] {
      Tensor sum = one;
      for (int i = 0; i < effort_.hops; ++i)
        sum = sum.To(i % 2 == 0 ? far_ : near_) + one;
      return ExpectAll(sum, static_cast<float>(effort_.hops + 1));
    });
  }

  absl::Status MeasureBulk(const HostTensor& bulk) {
    const int repeats = effort_.bulk_repeats;
    Tensor uploaded;
    Tensor moved;
    absl::StatusOr<HostTensor> fetched;
    FARHAND_RETURN_IF_ERROR(
        tcp_.Take(repeats, [&] { return tcp_floor_.RunOnce(); }));
    FARHAND_RETURN_IF_ERROR(upload_.Take(repeats, [&] {
      return (uploaded = session_.Upload(bulk, near_)).Wait();
    }));
    FARHAND_RETURN_IF_ERROR(move_.Take(
        repeats, [&] { return (moved = uploaded.To(far_)).Wait(); }));
    FARHAND_RETURN_IF_ERROR(fetch_.Take(
        repeats, [&] { return (fetched = moved.Fetch()).status(); }));
    return fetched->bytes() == bulk.bytes() ? absl::OkStatus() : WrongResult();
  }

  std::vector<BenchRow> Rows() {
    const double echo = echo_.MedianSeconds();
    const double tcp = tcp_.MedianSeconds();
    const double op = chain_.MedianSeconds() / effort_.chain_length;
    const auto latency = [&](const char* name, double seconds) {
      return BenchRow{name, seconds * 1e6, "us", seconds / echo, "x the echo"};
    };
    const auto bulk = [&](const char* name, Samples& samples) {
      return BenchRow{name, kBulkBytes / samples.MedianSeconds() / 1e9, "GB/s",
                      tcp / samples.MedianSeconds(), "x raw TCP"};
    };
    return {
        {kEchoRow, echo * 1e6, "us"},
        {"chain of adds on 16 floats", 1 / op, "ops/s", echo / op,
         "ops in one echo"},
        latency("one op, then fetch", op_and_fetch_.MedianSeconds()),
        latency("hop between workers, with an add",
                hops_.MedianSeconds() / effort_.hops),
        {"raw TCP, 64 MiB", kBulkBytes / tcp / 1e9, "GB/s"},
        bulk("upload, 64 MiB", upload_),
        bulk("fetch, 64 MiB", fetch_),
        bulk("worker to worker, 64 MiB", move_),
    };
  }

  const Effort effort_;
  const Session session_;
  const Device near_;
  const Device far_;
  Floor& echo_floor_;
  Floor& tcp_floor_;
  Samples echo_, op_and_fetch_, chain_, hops_, tcp_, upload_, move_, fetch_;
};

absl::StatusOr<std::vector<BenchRow>> MeasureCpu(const Session& session,
                                                 bool quick, Floor& echo,
                                                 Floor& tcp) {
  FARHAND_ASSIGN_OR_RETURN(const Device near,
                           session.FindDevice("/task:0/cpu:0"));
  FARHAND_ASSIGN_OR_RETURN(const Device far,
                           session.FindDevice("/task:1/cpu:0"));
  return Benchmark(quick ? kQuick : kFull, session, near, far, echo, tcp).Run();
}

// Transfers are held against a TLS socket, and ops against the same echo, which
// has no TLS.
absl::Status AddTlsRows(bool quick, Floor& echo, std::vector<BenchRow>& rows) {
  FARHAND_ASSIGN_OR_RETURN(const auto certificate, SelfSigned::Create());
  FARHAND_ASSIGN_OR_RETURN(const WorkerPair workers,
                           WorkerPair::Start(certificate->WorkerFlags(),
                                             certificate->ClientOptions()));
  FARHAND_ASSIGN_OR_RETURN(
      const Daemon server,
      Daemon::Start({SiblingProgram("farhand"), std::string(kTcpServerCommand),
                     "--tls_cert=" + certificate->cert(),
                     "--tls_key=" + certificate->key()}));
  FARHAND_ASSIGN_OR_RETURN(const auto socket,
                           ConnectTcp(server.address, /*tls=*/true));
  FARHAND_ASSIGN_OR_RETURN(std::vector<BenchRow> measured,
                           MeasureCpu(workers.session, quick, echo, *socket));
  for (BenchRow& row : measured) {
    if (row.name == kEchoRow) continue;
    row.name.insert(0, "TLS: ");
    rows.push_back(std::move(row));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<BenchRow>> RunBench(const BenchOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(
      const WorkerPair workers,
      options.workers.empty()
          ? WorkerPair::Start()
          : WorkerPair::Open(options.workers, options.connect));
  const Session& session = workers.session;

  const std::string self = SiblingProgram("farhand");
  FARHAND_ASSIGN_OR_RETURN(
      const Daemon echo_server,
      Daemon::Start({self, std::string(kEchoServerCommand)}));
  FARHAND_ASSIGN_OR_RETURN(
      const Daemon tcp_server,
      Daemon::Start({self, std::string(kTcpServerCommand)}));
  FARHAND_ASSIGN_OR_RETURN(const auto echo, ConnectEcho(echo_server.address));
  FARHAND_ASSIGN_OR_RETURN(const auto tcp,
                           ConnectTcp(tcp_server.address, /*tls=*/false));
  FARHAND_ASSIGN_OR_RETURN(std::vector<BenchRow> rows,
                           MeasureCpu(session, options.quick, *echo, *tcp));
  if (options.workers.empty())
    FARHAND_RETURN_IF_ERROR(AddTlsRows(options.quick, *echo, rows));
  FARHAND_ASSIGN_OR_RETURN(const std::vector<BenchRow> table,
                           MeasureTable(options.quick));
  rows.insert(rows.end(), table.begin(), table.end());
  if (const absl::StatusOr<Device> gpu = session.FindDevice("/task:0/gpu");
      gpu.ok()) {
    FARHAND_ASSIGN_OR_RETURN(const Device cpu,
                             session.FindDevice("/task:0/cpu:0"));
    FARHAND_ASSIGN_OR_RETURN(const std::vector<BenchRow> more,
                             MeasureGpu(session, *gpu, cpu, options.quick));
    rows.insert(rows.end(), more.begin(), more.end());
  }
  return rows;
}

}  // namespace farhand::internal
