// What is particular to GPUs, on the fake one.

#include <complex>
#include <csignal>
#include <string>

#include "tests/support/cluster.h"
#include "tests/support/plain_call.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!OnFakeGpu()) GTEST_SKIP() << "runs in the target with the fake GPU";
  }

  Device Find(const std::string& name) const {
    return cluster_.session().FindDevice(name).value();
  }

  // grpc.health.v1.HealthCheckResponse, as bytes.
  std::string Health() const {
    return PlainCall(cluster_.address(0), "/grpc.health.v1.Health/Check", "")
        .Next()
        .value_or("");
  }

  const Cluster cluster_{OnFakeGpu() ? 2 : 1};
  const Session& session_ = cluster_.session();
};

TEST_F(GpuTest, GpusComeFirst) {
  EXPECT_EQ(session_.devices().size(), 6U);
  EXPECT_EQ(session_.devices()[0].name(), "/job:worker/task:0/device:GPU:0");
  EXPECT_EQ(Find("/task:1").name(), "/job:worker/task:1/device:GPU:0");
}

TEST_F(GpuTest, CopiesWithinAWorkerKeepTheirBitsAndStayOffTheNetwork) {
  for (const int64_t bytes : {int64_t{0}, int64_t{5}, 20 * kMiB + 3}) {
    const HostTensor host = RandomBits(DType::kUInt8, {bytes}, 1);
    Tensor tensor = session_.Upload(host, Find("/task:0/cpu:0"));
    for (const char* name : {"/task:0/gpu:0", "/task:0/gpu:1", "/task:0/cpu:0"})
      tensor = -(-tensor).To(Find(name));
    EXPECT_TRUE(Same(tensor.Fetch(kPatience), host));
  }
  EXPECT_EQ(cluster_.stats(0).bytes_to_peers, 0);
  EXPECT_TRUE(HoldsNothing(session_));
}

TEST_F(GpuTest, AnOpWithNoKernelRunsOnTheCpuAndIsCounted) {
  const Device gpu = Find("/task:0/gpu:1");
  const Tensor x =
      session_.Upload(Host<int32_t>({3, 2}, {9, 9, 1, 2, 3, 4}), gpu) + 0;
  const Tensor backwards = Slice(x, {{.stop = 0, .step = -1}});
  const Tensor product = MatMul(backwards, backwards);
  EXPECT_EQ(product.device(), gpu);
  EXPECT_THAT(Values<int32_t>(product + 1), ElementsAre(14, 21, 6, 9));
  EXPECT_EQ(cluster_.stats(0).cpu_fallbacks, 1);

  const Tensor bad = Gather(x, session_.Fill({2}, 3, DType::kInt64, gpu));
  EXPECT_ERROR(MatMul(bad, bad).Wait(kPatience), Code::kOutOfRange,
               "gather on " + gpu.name());
}

TEST_F(GpuTest, ScratchOfAnOpThatRunsOnTheCpuCountsAgainstItsLimit) {
  const Cluster small(1, {"--memory_limit=16MiB"});
  const auto transform = [&](int64_t length) {
    const Tensor x =
        small.session().Fill({length}, 1, DType::kComplex128, small.device(0));
    return small.session().Call("fft", {x}, {{"axis", 0}})->front();
  };
  EXPECT_OK(transform(100'000).Wait(kPatience));
  // A prime length needs eleven times its size.
  EXPECT_ERROR(transform(100'003).Wait(kPatience), Code::kResourceExhausted,
               "fft");
  EXPECT_TRUE(HoldsNothing(small.session()));
}

TEST_F(GpuTest, ANumberReachesAnOpThatRunsOnTheCpu) {
  const Tensor x = session_.Fill({}, 3, DType::kComplex64, cluster_.device(0));
  EXPECT_THAT(Values<std::complex<float>>(10 - x), ElementsAre(7.0F));
  EXPECT_EQ(cluster_.stats(0).cpu_fallbacks, 1);
}

TEST_F(GpuTest, AFatalErrorFailsEveryGpuTensorAndTheHealthCheck) {
  const Tensor on_cpu =
      session_.Fill({}, 1, DType::kFloat32, Find("/task:0/cpu:0"));
  const Tensor on_other_gpu =
      session_.Fill({kMiB}, 1, DType::kFloat32, Find("/task:0/gpu:1"));
  const Tensor on_gpu = cluster_.Ones(4, 0);
  ASSERT_OK(on_other_gpu.Wait(kPatience));
  ASSERT_OK(on_gpu.Wait(kPatience));
  EXPECT_EQ(Health(), "\x08\x01");  // SERVING

  kill(cluster_.pid(0), SIGUSR1);
  ASSERT_TRUE(Eventually([&] { return !(on_gpu + 1).Wait(kPatience).ok(); }));
  for (const Tensor& lost :
       {on_gpu, on_other_gpu, on_gpu + 1, on_other_gpu.To(cluster_.device(1)),
        on_cpu.To(cluster_.device(0)), cluster_.Ones(4, 0)}) {
    EXPECT_ERROR(lost.Fetch(kPatience), Code::kInternal, "fatal error on GPU 0",
                 "illegal memory access");
    EXPECT_ERROR(lost.Wait(kPatience), Code::kInternal,
                 "illegal memory access");
  }
  EXPECT_EQ(Health(), "\x08\x02");  // NOT_SERVING
  EXPECT_THAT(Values<float>(cluster_.Ones(4, 1) + (on_cpu + 1)),
              ElementsAre(3));
}

TEST_F(GpuTest, ASessionCanCloseInTheMiddleOfItsTransfers) {
  for (int round = 0; round < 5; ++round) {
    const Session session = cluster_.NewSession();
    const Tensor source =
        session.Fill({4 * kMiB}, 1, DType::kFloat32, cluster_.device(0));
    const Tensor copy = source.To(cluster_.device(1));
    ASSERT_OK(source.Wait(kPatience));
    source.Fetch(absl::Milliseconds(3 * round)).IgnoreError();
    session.Close();
  }
  EXPECT_TRUE(
      Eventually([&] { return static_cast<bool>(HoldsNothing(session_)); }));
}

}  // namespace
}  // namespace farhand::internal
