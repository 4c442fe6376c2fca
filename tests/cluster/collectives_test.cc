// The collectives, on real workers.

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

using testing::Each;
using testing::ElementsAre;
using Results = absl::StatusOr<std::vector<Tensor>>;

std::vector<Device> OnePerWorker(const Cluster& cluster) {
  std::vector<Device> devices(cluster.size());
  for (int i = 0; i < cluster.size(); ++i) devices[i] = cluster.device(i);
  return devices;
}

// With the fake GPU, a worker's devices differ. Otherwise its CPU repeats.
std::vector<Device> SeveralPerWorker(const Cluster& cluster) {
  const auto second = [&](int worker) {
    return cluster.session()
        .FindDevice(absl::StrCat("/task:", worker, "/gpu:1"))
        .value_or(cluster.cpu(worker));
  };
  return {cluster.device(1), cluster.device(0), second(1),
          cluster.device(2), cluster.cpu(1),    second(0)};
}

std::vector<HostTensor> RandomInputs(size_t count, const Shape& shape,
                                     DType dtype = DType::kUInt32) {
  std::vector<HostTensor> hosts;
  hosts.reserve(count);
  for (size_t i = 0; i < count; ++i)
    hosts.push_back(RandomBits(dtype, shape, i + 1));
  return hosts;
}

std::vector<Tensor> UploadEach(const Cluster& cluster,
                               const std::vector<HostTensor>& hosts,
                               const std::vector<Device>& devices) {
  std::vector<Tensor> tensors(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i)
    tensors[i] = cluster.session().Upload(hosts[i], devices[i]);
  return tensors;
}

std::vector<Tensor> FillEach(const Cluster& cluster,
                             const std::vector<Device>& devices, int64_t length,
                             Scalar value = 1, DType dtype = DType::kFloat32) {
  std::vector<Tensor> tensors(devices.size());
  for (size_t i = 0; i < devices.size(); ++i)
    tensors[i] = cluster.session().Fill({length}, value, dtype, devices[i]);
  return tensors;
}

std::vector<uint32_t> SumOfHosts(const std::vector<HostTensor>& hosts) {
  std::vector<uint32_t> sum(hosts[0].values<uint32_t>()->size());
  for (const HostTensor& host : hosts) {
    const uint32_t* term = host.values<uint32_t>()->data();
    for (uint32_t& total : sum) total += *term++;
  }
  return sum;
}

void ExpectOnEach(const Results& results, const std::vector<Device>& devices,
                  const HostTensor& expected) {
  ASSERT_OK(results);
  ASSERT_EQ(results->size(), devices.size());
  for (size_t i = 0; i < devices.size(); ++i) {
    EXPECT_EQ((*results)[i].device(), devices[i]);
    EXPECT_TRUE(Same((*results)[i].Fetch(kPatience), expected)) << "rank " << i;
  }
}

// All four on the same inputs, in the order of the header.
std::vector<Results> EveryCollective(const std::vector<Tensor>& inputs) {
  std::vector<Device> devices(inputs.size());
  std::ranges::transform(inputs, devices.begin(), &Tensor::device);
  return {AllReduce(inputs), ReduceScatter(inputs), AllGather(inputs),
          Broadcast(inputs.back(), devices)};
}

// What each worker sends to its peers for `collective`. Nothing may pass
// through the client.
std::vector<int64_t> BytesSentFor(const Cluster& cluster,
                                  absl::FunctionRef<Results()> collective) {
  const std::vector<WorkerStats> before = cluster.session().Stats(kPatience);
  const Results results = collective();
  for (const Tensor& result : results.value())
    EXPECT_OK(result.Wait(kPatience));
  const std::vector<WorkerStats> after = cluster.session().Stats(kPatience);
  std::vector<int64_t> sent;
  for (size_t i = 0; i < after.size(); ++i) {
    EXPECT_EQ(after[i].bytes_to_clients, before[i].bytes_to_clients);
    EXPECT_EQ(after[i].bytes_from_clients, before[i].bytes_from_clients);
    sent.push_back(after[i].bytes_to_peers - before[i].bytes_to_peers);
  }
  return sent;
}

void CheckAgainstModel(const Cluster& cluster,
                       const std::vector<Device>& devices, const Shape& shape) {
  const int64_t count = std::ssize(devices);
  const std::vector<HostTensor> hosts = RandomInputs(count, shape);
  const std::vector<Tensor> inputs = UploadEach(cluster, hosts, devices);
  const std::vector<uint32_t> sum = SumOfHosts(hosts);
  ExpectOnEach(AllReduce(inputs), devices, Host(shape, sum));
  ExpectOnEach(Broadcast(inputs.back(), devices), devices, hosts.back());

  std::vector<uint32_t> all;
  for (const HostTensor& host : hosts) {
    const absl::Span<const uint32_t> values = *host.values<uint32_t>();
    all.insert(all.end(), values.begin(), values.end());
  }
  Shape joined = shape.empty() ? Shape{1} : shape;
  joined[0] *= count;
  ExpectOnEach(AllGather(inputs), devices, Host(joined, all));

  if (shape.empty()) return;
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> parts, ReduceScatter(inputs));
  for (int64_t i = 0; i < count; ++i) {
    EXPECT_EQ(parts[i].device(), devices[i]);
    EXPECT_EQ(parts[i].shape()[0], (shape[0] + count - 1 - i) / count);
  }
  EXPECT_TRUE(Same(Concat(parts).Fetch(kPatience), Host(shape, sum)));
}

TEST(Collectives, AgreeWithAModelForAnyDevicesAndShape) {
  const Cluster cluster(5);
  const std::vector<Device> all = OnePerWorker(cluster);
  const std::vector<std::vector<Device>> groups = {
      {all[0]}, {all[1], all[0]},         {all[2], all[4], all[3]},
      all,      {all[3], cluster.cpu(3)}, SeveralPerWorker(cluster)};
  for (const std::vector<Device>& devices : groups) {
    // The last three are cut into one segment, two, and one for each device.
    for (const Shape& shape : {Shape{}, Shape{0}, Shape{3, 0}, Shape{2},
                               Shape{16384}, Shape{16385}, Shape{331, 449}}) {
      SCOPED_TRACE(absl::StrCat(devices.size(), " devices, shape ",
                                testing::PrintToString(shape)));
      CheckAgainstModel(cluster, devices, shape);
    }
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Collectives, EachOpKeepsTheDType) {
  const Cluster cluster(3);
  const std::vector<Device> devices = OnePerWorker(cluster);
  const std::vector<Tensor> inputs =
      UploadEach(cluster,
                 {Host<int8_t>({2}, {100, -3}), Host<int8_t>({2}, {100, 5}),
                  Host<int8_t>({2}, {1, 4})},
                 devices);
  const auto expect = [&](ReduceOp op, const std::vector<int8_t>& values) {
    ExpectOnEach(AllReduce(inputs, op), devices, Host({2}, values));
  };
  expect(ReduceOp::kSum, {-55, 6});
  expect(ReduceOp::kProd, {16, -60});
  expect(ReduceOp::kMax, {100, 5});
  expect(ReduceOp::kMin, {1, -3});
}

TEST(Collectives, AMeanOfHalvesDoesNotOverflow) {
  const Cluster cluster(3);
  const std::vector<Device> devices = SeveralPerWorker(cluster);
  const std::vector<Tensor> inputs =
      FillEach(cluster, devices, 2, 60000, DType::kFloat16);
  ExpectOnEach(AllReduce(inputs, ReduceOp::kMean), devices,
               inputs[0].Fetch(kPatience).value());
}

TEST(Collectives, AllResultsHaveTheSameBitsEvenForNaNs) {
  const Cluster cluster(3);
  for (const std::vector<Device>& devices :
       {SeveralPerWorker(cluster),
        {cluster.cpu(0), cluster.cpu(1)},
        {cluster.cpu(0), cluster.device(1)}}) {
    for (const DType dtype : {DType::kFloat16, DType::kFloat32}) {
      std::vector<Tensor> inputs = UploadEach(
          cluster, RandomInputs(devices.size(), {300'001}, dtype), devices);
      inputs[1] = Slice(inputs[1], {{.step = -1}});
      for (const ReduceOp op :
           {ReduceOp::kSum, ReduceOp::kMean, ReduceOp::kProd, ReduceOp::kMax}) {
        const Results results = AllReduce(inputs, op);
        ExpectOnEach(results, devices,
                     results.value()[0].Fetch(kPatience).value());
      }
    }
  }
}

// From 32 MiB on, the CPU joins the pieces in another way.
TEST(Collectives, LargePiecesOfOddSizesAreJoinedExactly) {
  const Cluster cluster(2);
  const std::vector<Device> devices = {cluster.cpu(0), cluster.cpu(1),
                                       cluster.cpu(1)};
  const HostTensor host = RandomBits(DType::kUInt8, {32 * kMiB + 5}, 1);
  const Tensor all = cluster.session().Upload(host, devices[0]);
  ExpectOnEach(
      AllGather({Slice(all, {{.stop = 9 * kMiB + 3}}),
                 Slice(all, {{9 * kMiB + 3, 9 * kMiB + 5}}).To(devices[1]),
                 Slice(all, {{.start = 9 * kMiB + 5}}).To(devices[2])}),
      devices, host);
}

TEST(Collectives, NoWorkerSendsMoreThanItsShare) {
  constexpr int64_t kBytes = 3 * kMiB;
  const Cluster cluster(4);
  const std::vector<Device> devices = OnePerWorker(cluster);
  const std::vector<Tensor> inputs = FillEach(cluster, devices, kBytes / 4);
  EXPECT_THAT(BytesSentFor(cluster, [&] { return AllReduce(inputs); }),
              Each(kBytes * 2 * 3 / 4));
  EXPECT_THAT(BytesSentFor(cluster, [&] { return ReduceScatter(inputs); }),
              Each(kBytes * 3 / 4));
  EXPECT_THAT(BytesSentFor(cluster, [&] { return AllGather(inputs); }),
              Each(kBytes * 3));
  EXPECT_THAT(
      BytesSentFor(cluster, [&] { return Broadcast(inputs[1], devices); }),
      ElementsAre(kBytes * 2 / 3, kBytes, kBytes * 2 / 3, kBytes * 2 / 3));
  EXPECT_THAT(
      BytesSentFor(cluster, [&] { return AllReduce({inputs[0], inputs[3]}); }),
      ElementsAre(kBytes, 0, 0, kBytes));
}

TEST(Collectives, MoreDevicesOnAWorkerAddNoTraffic) {
  constexpr int64_t kBytes = 3 * kMiB;
  const Cluster cluster(3);
  const std::vector<Device> devices = SeveralPerWorker(cluster);
  const std::vector<Tensor> inputs = FillEach(cluster, devices, kBytes / 4);
  EXPECT_THAT(BytesSentFor(cluster, [&] { return AllReduce(inputs); }),
              Each(kBytes * 2 * 2 / 3));
  EXPECT_THAT(
      BytesSentFor(cluster, [&] { return Broadcast(inputs[0], devices); }),
      ElementsAre(kBytes / 2, kBytes, kBytes / 2));
}

TEST(Collectives, ASmallTensorIsNotCutUp) {
  const Cluster cluster(4);
  const std::vector<Device> devices = OnePerWorker(cluster);
  const std::vector<Tensor> inputs = FillEach(cluster, devices, 25);
  EXPECT_THAT(BytesSentFor(cluster, [&] { return AllReduce(inputs); }),
              ElementsAre(300, 100, 100, 100));
  EXPECT_THAT(
      BytesSentFor(cluster, [&] { return Broadcast(inputs[2], devices); }),
      ElementsAre(0, 0, 300, 0));
}

TEST(Collectives, ReturnWhileEveryWorkerIsFrozen) {
  const Cluster cluster(3);
  const std::vector<Device> devices = OnePerWorker(cluster);
  for (int i = 0; i < cluster.size(); ++i) cluster.Freeze(i);
  const std::vector<Results> calls =
      EveryCollective(FillEach(cluster, devices, 300'000));
  for (int i = 0; i < cluster.size(); ++i) cluster.Thaw(i);
  std::vector<float> sums;
  sums.reserve(calls.size());
  for (const Results& results : calls)
    sums.push_back(Values<float>(Sum(results.value()[0])).at(0));
  EXPECT_THAT(sums, ElementsAre(900'000, 300'000, 900'000, 300'000));
}

TEST(Collectives, OneResultSurvivesTheReleaseOfTheOthers) {
  const Cluster cluster(3);
  cluster.Freeze(0);
  Tensor kept =
      AllReduce(FillEach(cluster, OnePerWorker(cluster), 300'000)).value()[2];
  cluster.Thaw(0);
  EXPECT_THAT(Values<float>(Sum(kept)), ElementsAre(900'000));
  kept = Tensor();
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Collectives, RunAheadInTheMemoryOfThreeInputs) {
  for (const int workers : {2, 3}) {
    const Cluster cluster(workers, {"--memory_limit=10MiB"});
    std::vector<Tensor> values =
        FillEach(cluster, OnePerWorker(cluster), 3 * kMiB / 4);
    for (int i = 0; i < 3; ++i) {
      values = AllReduce(values).value();
      values = AllReduce(values, ReduceOp::kMean).value();
    }
    for (const Tensor& value : values)
      EXPECT_THAT(Values<float>(Min(value)),
                  ElementsAre(workers * workers * workers));
  }
}

TEST(Collectives, GoOnOnceAFullWindowHasRoom) {
  const Cluster cluster(3);
  std::vector<Tensor> values =
      FillEach(cluster, OnePerWorker(cluster), 2, 1, DType::kInt64);
  const Tensor zero = values[2] - 1;
  cluster.Freeze(2);
  bool waited = false;
  // This runs in the middle of the first call that finds a window full.
  const CancelScope thaw([&] {
    if (!std::exchange(waited, true)) cluster.Thaw(2);
    return false;
  });
  const Tensor one = values[1];
  int64_t rounds = 0;
  for (; !waited; ++rounds) values = AllReduce({values[0], one, zero}).value();
  EXPECT_THAT(Values<int64_t>(values[2]), Each(rounds + 1));
}

TEST(Collectives, AFailedInputFailsEveryResult) {
  const Cluster cluster(3);
  for (const int64_t length : {0, 2, 100'000}) {
    std::vector<Tensor> inputs =
        FillEach(cluster, OnePerWorker(cluster), length);
    const Tensor bad =
        Gather(cluster.Ones(4, 2),
               cluster.session().Fill({}, 7, DType::kInt64, cluster.device(2)));
    inputs[2] = Assign(inputs[2], {{length}, {1}}, bad);
    // The second time, the client knows of the failure.
    for (int attempt = 0; attempt < 2; ++attempt) {
      for (const Results& results : EveryCollective(inputs)) {
        for (const Tensor& result : results.value())
          EXPECT_ERROR(result.Wait(kPatience), Code::kOutOfRange, "gather");
      }
      EXPECT_FALSE(inputs[2].Wait(kPatience).ok());
    }
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Collectives, ALostWorkerFailsEveryResultWithItsName) {
  Cluster cluster(3, {ShortLeaseFlag()});
  const std::vector<Device> devices = OnePerWorker(cluster);
  {
    const std::vector<Tensor> small = FillEach(cluster, devices, 2);
    const std::vector<Tensor> large = FillEach(cluster, devices, 300'000);
    cluster.Freeze(2);
    std::vector<Results> calls = EveryCollective(small);
    for (Results& results : EveryCollective(large))
      calls.push_back(std::move(results));
    // Here the lost worker only passes a part on.
    calls.push_back(Broadcast(large[0], {devices[1], devices[2]}));
    cluster.Kill(2);
    EXPECT_FALSE(large[2].Wait(kPatience).ok());
    for (Results& results : EveryCollective(large))
      calls.push_back(std::move(results));
    for (const Results& results : calls) {
      for (const Tensor& result : results.value()) {
        EXPECT_ERROR(result.Wait(kPatience), Code::kUnavailable,
                     cluster.address(2));
      }
    }
    const Results others = AllReduce({small[0], small[1]});
    EXPECT_THAT(Values<float>(others.value()[1]), ElementsAre(2, 2));
  }
  ASSERT_OK(cluster.session().RemoveWorker(devices[2]));
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Collectives, AMistakeIsRefusedAndIssuesNothing) {
  const Cluster cluster(2);
  const Cluster other(1);
  const Tensor x = cluster.Ones(8, 0);
  const auto fill = [&](const Shape& shape, DType dtype) {
    return cluster.session().Fill(shape, 1, dtype, cluster.device(1));
  };
  const Tensor matrix = fill({2, 2}, DType::kFloat32);
  const Tensor number = fill({}, DType::kFloat32);
  const Tensor ints = fill({2}, DType::kInt32);
  const Tensor complex = fill({2}, DType::kComplex64);
  const auto ops = [&] {
    return cluster.stats(0).ops_executed + cluster.stats(1).ops_executed;
  };
  const int64_t before = ops();

  constexpr Code kInvalid = Code::kInvalidArgument;
  EXPECT_ERROR(AllReduce({}), kInvalid, "all_reduce", "at least one");
  EXPECT_ERROR(AllGather({}), kInvalid, "all_gather", "at least one");
  EXPECT_ERROR(Broadcast(x, {}), kInvalid, "broadcast", "at least one");
  EXPECT_ERROR(AllReduce({x, matrix}), kInvalid, "one shape", "input 1");
  EXPECT_ERROR(AllGather({x, matrix}), kInvalid, "all_gather", "only in axis");
  EXPECT_ERROR(AllGather({x, ints}), kInvalid, "float32", "int32");
  EXPECT_ERROR(AllGather({x}, 1), kInvalid, "all_gather", "axis");
  EXPECT_ERROR(ReduceScatter({number}), kInvalid, "reduce_scatter", "axis");
  EXPECT_ERROR(AllReduce({ints}, ReduceOp::kMean), kInvalid, "mean", "int32");
  EXPECT_ERROR(AllReduce({complex}, ReduceOp::kMax), kInvalid, "complex64");
  EXPECT_ERROR(AllReduce({x, other.Ones(8, 0)}), kInvalid, "sessions");
  EXPECT_ERROR(AllReduce({x, Tensor()}), kInvalid, "empty");
  EXPECT_ERROR(Broadcast(Tensor(), {x.device()}), kInvalid, "empty");
  EXPECT_ERROR(Broadcast(x, {x.device(), Device()}), kInvalid, "empty");
  EXPECT_ERROR(Broadcast(x, {other.device(0)}), kInvalid, "not a device of");
  EXPECT_EQ(ops(), before);
}

}  // namespace
}  // namespace farhand::internal
