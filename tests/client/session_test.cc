// The public API, over both transports.

#include <atomic>
#include <cmath>
#include <memory>

#include "tests/support/cluster.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

class SessionTest : public testing::TestWithParam<bool> {
 protected:
  Session NewSession() const {
    return cluster_ != nullptr ? cluster_->NewSession()
                               : ConnectEmbedded().value();
  }
  Tensor Counting() const {
    return session_.Upload(Host<float>({2, 3}, {0, 1, 2, 3, 4, 5}), device_);
  }

  const std::unique_ptr<Cluster> cluster_ =
      GetParam() ? nullptr : std::make_unique<Cluster>(1);
  const Session session_ = NewSession();
  const Device device_ = session_.devices()[0];
};

INSTANTIATE_TEST_SUITE_P(, SessionTest, testing::Bool(), [](const auto& info) {
  return info.param ? "Embedded" : "Daemon";
});

TEST_P(SessionTest, EachFunctionRunsItsOp) {
  const Tensor x = Counting();
  const auto expect = [](const Tensor& result,
                         const std::vector<double>& expected) {
    EXPECT_THAT(Values<double>(Cast(result, DType::kFloat64)),
                testing::Pointwise(testing::DoubleNear(1e-6), expected));
  };
  expect(-(x * 2 + 1) / 2 - x, {-0.5, -2.5, -4.5, -6.5, -8.5, -10.5});
  expect(Minimum(Maximum(x, 1), 4), {1, 1, 2, 3, 4, 4});
  expect(Concat({Equal(x, 1), NotEqual(x, 1)}),
         {0, 1, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1});
  expect(Concat({Less(x, 1), LessEqual(x, 1)}, 1),
         {1, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0});
  expect(Where(Greater(x, 4), 9, GreaterEqual(x, 4)), {0, 0, 0, 0, 1, 9});
  expect(Log(Exp(Sqrt(x * x))), {0, 1, 2, 3, 4, 5});
  expect(Tanh(Mean(x)), {std::tanh(2.5)});
  expect(Sum(x) + Prod(x + 1) + Max(x) + Min(x - 1), {15 + 720 + 5 - 1});
  expect(Concat({Sum(x, {1}), Prod(x, {1}), Mean(x, {1}), Max(x, {1}),
                 Min(x, {1})}),
         {3, 12, 0, 60, 1, 4, 2, 5, 0, 3});
  expect(ArgMax(x) + ArgMin(-x, 1, /*keepdims=*/true), {7, 7});
  expect(Slice(x, {{.step = -1}, {.start = 1}}), {4, 5, 1, 2});
  expect(Reshape(Transpose(x), {-1}), {0, 3, 1, 4, 2, 5});
  expect(Gather(x, session_.Upload(Host<int8_t>({1}, {-1}), device_), 1),
         {2, 5});
  expect(CumulativeSum(Sort(x, -1, /*descending=*/true)) + ArgSort(x),
         {2, 4, 5, 5, 10, 14});
  expect(Scatter(x, ArgMin(x), ArgMax(x)), {5, 5, 5, 3, 4, 5});
  expect(MatMul(x, BroadcastTo(Max(x), {3})), {15, 60});
}

TEST_P(SessionTest, CallRunsAnyOpByName) {
  const Tensor x = Counting();
  ASSERT_OK_AND_ASSIGN(
      const auto sums,
      session_.Call("sum", {x}, {{"axes", Shape{0}}, {"keepdims", true}}));
  EXPECT_EQ(sums[0].shape(), (Shape{1, 3}));
  EXPECT_THAT(Values<float>(sums[0]), ElementsAre(3, 5, 7));
  EXPECT_ERROR(session_.Call("frobnicate", {x}), Code::kUnimplemented,
               "no op named \"frobnicate\"");
  EXPECT_ERROR(session_.Call("add", {x}), Code::kInvalidArgument,
               "add: takes 2 inputs, not 1");
  EXPECT_ERROR(session_.Call("sum", {x}, {{"axis", 0}}), Code::kInvalidArgument,
               "unknown attribute \"axis\"");
  EXPECT_ERROR(session_.Call("sum", {x}, {{"axes", 0}}), Code::kInvalidArgument,
               "axes must be a list");
  EXPECT_ERROR(session_.Call("cast", {x}), Code::kInvalidArgument,
               "dtype is missing");
}

TEST_P(SessionTest, MistakesShowAtTheCallAndRideAlong) {
  const Tensor x = Counting();
  const Tensor wrong = MatMul(x, x);
  EXPECT_ERROR(wrong.status(), Code::kInvalidArgument, "matmul",
               "(2, 3) and (2, 3)");
  EXPECT_EQ(Sum(x + wrong.To(device_)).Fetch().status(), wrong.status());
  EXPECT_ERROR(Gather(x, x).status(), Code::kInvalidArgument,
               "indices must be integers");
  EXPECT_ERROR(Where(x, 1, 2).status(), Code::kInvalidArgument, "must be bool");
  EXPECT_ERROR((Cast(x, DType::kUInt8) + 300).status(), Code::kInvalidArgument,
               "300 does not fit uint8");
  EXPECT_ERROR(Cast(x, DType{0}).status(), Code::kInvalidArgument,
               "dtype number 0");
  EXPECT_ERROR(Cast(x * std::complex(0.F, 1.F), DType::kFloat32).status(),
               Code::kInvalidArgument, "imaginary");
  EXPECT_ERROR(Slice(x, {{.step = 0}}).status(), Code::kInvalidArgument,
               "step");
  EXPECT_ERROR(session_.Fill({INT64_MAX, 2}, 0, DType::kInt8, device_).status(),
               Code::kInvalidArgument, "too large");
  EXPECT_ERROR(Concat({}).status(), Code::kInvalidArgument, "must be a tensor");
  EXPECT_ERROR((x + Tensor()).Wait(), Code::kInvalidArgument,
               "Tensor is empty");
  EXPECT_ERROR(x.To(Device()).Wait(), Code::kInvalidArgument,
               "Device is empty");
  EXPECT_ERROR((x + NewSession().Fill({}, 1, DType::kBool, device_)).status(),
               Code::kInvalidArgument, "different sessions");
  EXPECT_THAT(Values<float>(Sum(x)), ElementsAre(15));
}

TEST_P(SessionTest, AFailureInTheDataMarksItsDependentsAndNothingElse) {
  const Tensor x = Counting();
  const Tensor bad = Gather(x, session_.Fill({2}, 7, DType::kInt64, device_));
  const Tensor dependent = Exp(bad + x);
  EXPECT_ERROR(dependent.Fetch(), Code::kOutOfRange,
               "gather on " + device_.name(), device_.address(), "index 7");
  EXPECT_ERROR(bad.Wait(), Code::kOutOfRange);
  EXPECT_EQ((bad + 1).shape(), x.shape());
  EXPECT_THAT(Values<float>(Sum(x)), ElementsAre(15));
}

TEST_P(SessionTest, FindsDevicesAndComparesThemByValue) {
  EXPECT_EQ(
      *session_.FindDevice(OnFakeGpu() ? "/TASK:0/gpu:0" : "/TASK:0/cpu:0"),
      device_);
  EXPECT_EQ(NewSession().devices()[0], device_);
  EXPECT_EQ(Counting().device(), device_);
  EXPECT_EQ(session_.devices().back().name(),
            "/job:worker/task:0/device:CPU:0");
  EXPECT_GT(device_.memory_limit(), 0);
  EXPECT_ERROR(session_.FindDevice("/task:5"), Code::kNotFound, "\"/task:5\"",
               device_.name());
  EXPECT_ERROR(session_.FindDevice("tpu"), Code::kInvalidArgument,
               "bad device name");
}

TEST_P(SessionTest, HandlesFreeThemselvesAndViewsShareMemory) {
  Tensor view;
  {
    const Tensor whole = session_.Fill({1000}, 1, DType::kFloat32, device_);
    view = Reshape(Slice(whole, {{.stop = 100}}), {10, 10}).To(device_);
  }
  const WorkerStats stats = session_.Stats()[0];
  EXPECT_EQ(stats.handles, 1);
  EXPECT_EQ(stats.bytes_in_use, 4000);
  EXPECT_EQ(stats.ops_executed, 4);
  view = Tensor();
  EXPECT_TRUE(HoldsNothing(session_));
}

TEST_P(SessionTest, WorksFromManyThreads) {
  {
    const Tensor shared = Counting();
    InThreads(4, [&](int thread) {
      Tensor sum = shared;
      for (int i = 0; i < 300; ++i) sum = sum + thread;
      EXPECT_THAT(Values<float>(Max(sum)), ElementsAre(5 + 300 * thread));
    });
  }
  EXPECT_TRUE(HoldsNothing(session_));
}

TEST_P(SessionTest, SignaturesStayRightWhenTheirTableIsReused) {
  constexpr int64_t kCount = 5000;
  Tensor sum = session_.Fill({}, 0, DType::kInt64, device_);
  for (int64_t i = 1; i <= kCount; ++i) sum = sum + i;
  EXPECT_THAT(Values<int64_t>(sum), ElementsAre(kCount * (kCount + 1) / 2));
}

TEST_P(SessionTest, ATensorKeepsItsSessionOpen) {
  const Tensor survivor = NewSession().Fill({}, 3, DType::kInt8, device_);
  EXPECT_THAT(Values<int8_t>(survivor + survivor), ElementsAre(6));
}

TEST_P(SessionTest, CloseFailsAllLaterUse) {
  const Tensor x = Counting();
  ASSERT_OK(x.Wait());
  session_.Close();
  session_.Close();
  for (const absl::Status& status :
       {x.Wait(), x.Fetch().status(), (x + x).Wait(), Counting().Wait(),
        session_.Stats()[0].status}) {
    EXPECT_ERROR(status, Code::kFailedPrecondition, "session is closed");
  }
  if (cluster_ != nullptr) {
    EXPECT_TRUE(HoldsNothing(cluster_->session()));
  }
}

TEST_P(SessionTest, CloseRacesSafelyWithEveryKindOfCall) {
  const HostTensor large = RandomBits(DType::kUInt8, {3 * kMiB}, 1);
  std::atomic<int> rounds = 0;
  InThreads(3, [&](int thread) {
    if (thread == 0) {
      EXPECT_TRUE(Eventually([&] { return rounds >= 6; }));
      return session_.Close();
    }
    absl::Status status;
    for (; status.ok(); ++rounds)
      status = (session_.Upload(large, device_) + 1).Fetch().status();
    EXPECT_ERROR(status, Code::kFailedPrecondition, "session is closed");
  });
}

TEST(Embedded, CopiesNoLargeBufferButCountsIt) {
  ASSERT_OK_AND_ASSIGN(const Session session,
                       ConnectEmbedded({.memory_limit = 5 * kMiB}));
  const HostTensor host = RandomBits(DType::kFloat32, {kMiB}, 1);
  const Device cpu = *session.FindDevice("/cpu:0");
  const Tensor tensor = session.Upload(host, cpu);
  ASSERT_OK_AND_ASSIGN(const HostTensor fetched, tensor.Fetch());
  EXPECT_EQ(fetched.bytes().data(), host.bytes().data());
  EXPECT_ERROR(session.Upload(host, cpu).Wait(), Code::kResourceExhausted,
               "upload to", "4.0 MiB of 5.0 MiB");
}

TEST(Embedded, WhatWasFetchedOutlivesTheWorker) {
  const absl::StatusOr<HostTensor> fetched = [] {
    const Session session = ConnectEmbedded().value();
    return session.Fill({kMiB}, 7, DType::kInt8, session.devices()[0]).Fetch();
  }();
  EXPECT_TRUE(Same(fetched, Host({kMiB}, std::vector<int8_t>(kMiB, 7))));
}

TEST(Connect, NamesWhatItCannotUse) {
  EXPECT_ERROR(Connect({}), Code::kInvalidArgument, "no workers");
  EXPECT_ERROR(Connect({"127.0.0.1:1", "127.0.0.1:x"}), Code::kInvalidArgument,
               "task:1", "\"127.0.0.1:x\"");
  Cluster cluster(1);
  cluster.Kill(0);
  EXPECT_ERROR(Connect({cluster.address(0)}, {.timeout = absl::Seconds(1)}),
               Code::kUnavailable, cluster.address(0), "refused");
}

TEST(Connect, TakesJobsWithSparseTasks) {
  const Cluster cluster(1);
  ASSERT_OK_AND_ASSIGN(const Session session,
                       ConnectJobs({{"ps", {{4, cluster.address(0)}}},
                                    {"train", {{4, cluster.address(0)}}}}));
  EXPECT_ERROR(session.FindDevice("/task:4"), Code::kInvalidArgument,
               "give the job");
  ASSERT_OK_AND_ASSIGN(const Device train,
                       session.FindDevice("/job:train/task:4"));
  EXPECT_THAT(
      Values<bool>(
          session.Fill({}, true, DType::kBool, session.devices()[0]).To(train)),
      ElementsAre(true));
  EXPECT_ERROR(session.Fill({}, 0, DType::kBool, cluster.device(0)).status(),
               Code::kInvalidArgument, "not a device of this session");
}

}  // namespace
}  // namespace farhand::internal
