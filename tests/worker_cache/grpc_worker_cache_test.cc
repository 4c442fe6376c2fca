#include "worker_cache/grpc_worker_cache.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <thread>

#include "base/future.h"
#include "base/host_limits.h"
#include "proto/protocol.h"
#include "tests/support/recorder.h"
#include "worker/server/server.h"

namespace farhand::internal {
namespace {

constexpr const char* kTask0 = "/job:worker/task:0";

std::unique_ptr<Server> StartServer(const std::string& listen = "127.0.0.1:0") {
  return Server::Start({.listen = listen}).value();
}

// A loopback port where nothing listens.
std::string DeadAddress() { return StartServer()->address(); }

struct Listing {
  Listing(GrpcWorkerCache& cache, const std::string& name,
          absl::Time deadline = Soon())
      : cancel(cache.ListDevices(name, deadline, [done = done](auto devices) {
          done->Resolve(std::move(devices));
        })) {}

  absl::StatusOr<WorkerDevices> Get() const {
    done->Wait().IgnoreError();
    return done->result();
  }

  const std::shared_ptr<Future<WorkerDevices>> done =
      std::make_shared<Future<WorkerDevices>>();
  const Canceller cancel;
};

TEST(GrpcWorkerEnv, HasTheThreadsAskedForOrAFewByTheCores) {
  const auto threads_named = [](const std::string& name) {
    return std::ranges::count_if(
        std::filesystem::directory_iterator("/proc/self/task"),
        [&](const auto& task) {
          std::string found;
          std::ifstream(task.path() / "comm") >> found;
          return found == name;
        });
  };
  {
    const GrpcWorkerEnv env(3, 2);
    EXPECT_TRUE(Eventually([&] {
      return threads_named("farhand-queue") == 3 &&
             threads_named("farhand-call") == 2;
    }));
  }
  EXPECT_TRUE(Eventually([&] {
    return threads_named("farhand-queue") + threads_named("farhand-call") == 0;
  }));
  EXPECT_LE(std::ssize(GrpcWorkerEnv().queues()), UsableCores());
}

TEST(GrpcWorkerEnvDeathTest, WaitingOnAQueueThreadAborts) {
  EXPECT_DEATH(
      {
        const GrpcWorkerEnv env(1, 1);
        Completion waited;
        env.queues()[0]->RunAt(absl::Now(), [&](bool) {
          waited.Finish(waited.Wait(absl::Now()));
        });
        waited.Wait().IgnoreError();
      },
      "waiting while polling a completion queue");
}

class CacheTest : public testing::Test {
 protected:
  std::unique_ptr<GrpcWorkerCache> NewCache(
      const std::vector<std::string>& addresses,
      GrpcWorkerCache::Options options = {}) {
    return std::make_unique<GrpcWorkerCache>(
        *env_, *ClusterSpec::FromAddresses(addresses), std::move(options));
  }

  GrpcWorkerCache::Options CountingChannels(int bulk_connections = 1) {
    return {.channels = {bulk_connections,
                         [this](const Address& address, const Credentials&,
                                absl::Duration, absl::Span<const IpAddress>) {
                           EXPECT_EQ(this_thread_state.locks_held, 0);
                           ++channels_;
                           return NewChannel(address);
                         }}};
  }

  std::atomic<int> channels_ = 0;
  const std::unique_ptr<Server> server_ = StartServer();
  std::unique_ptr<GrpcWorkerEnv> env_ = std::make_unique<GrpcWorkerEnv>(2, 1);
};

TEST_F(CacheTest, ListsWorkersAndTheirDevices) {
  GrpcWorkerCache cache(
      *env_,
      *ClusterSpec::FromJobs({{"ps", {{3, server_->address()}}},
                              {"ps2", {{0, server_->address()}}}}),
      {});
  EXPECT_THAT(cache.ListWorkers(),
              testing::ElementsAre("/job:ps/task:3", "/job:ps2/task:0"));
  EXPECT_THAT(cache.ListWorkers("ps"), testing::ElementsAre("/job:ps/task:3"));
  ASSERT_OK_AND_ASSIGN(const WorkerDevices devices,
                       Listing(cache, "/job:ps/task:3").Get());
  EXPECT_THAT(devices.names, testing::Contains("/job:ps/task:3/device:CPU:0"));
}

TEST_F(CacheTest, AnUnknownNameListsTheKnownOnes) {
  const auto cache = NewCache({server_->address()});
  EXPECT_ERROR(cache->GetWorker("/job:x/task:9"), Code::kNotFound,
               "/job:x/task:9", kTask0);
  EXPECT_ERROR(Listing(*cache, "/job:x/task:9").Get(), Code::kNotFound, kTask0);
}

TEST_F(CacheTest, ATargetIsDealtAQueueAndKeepsIt) {
  const auto cache = NewCache(std::vector(3, server_->address()));
  const auto thread_of = [&](const std::string& name) {
    const auto thread = std::make_shared<Future<std::thread::id>>();
    (*cache->GetWorker(name))
        ->Read(MakeSink<v1::ReadResponse>([](const auto&) {},
                                          [thread](const auto&) {
                                            thread->Resolve(
                                                std::this_thread::get_id());
                                          }),
               Soon())
        ->Send({});
    EXPECT_OK(thread->Wait(Soon()));
    return *thread->result();
  };
  std::vector<std::thread::id> threads;
  for (const std::string& name : cache->ListWorkers())
    threads.push_back(thread_of(name));
  EXPECT_NE(threads[0], threads[1]);
  EXPECT_EQ(threads[0], threads[2]);
  EXPECT_EQ(thread_of("/job:worker/task:1"), threads[1]);
}

TEST_F(CacheTest, MakesEachChannelOnceOnFirstUseAndOutsideTheLock) {
  const auto cache =
      NewCache({server_->address()}, CountingChannels(/*bulk_connections=*/2));
  const std::shared_ptr<WorkerInterface> worker = *cache->GetWorker(kTask0);
  EXPECT_EQ(channels_, 0);
  InThreads(8, [&](int) {
    (*cache->GetWorker(kTask0))->Run(Recorder<v1::RunResponse>::New(), Soon());
  });
  EXPECT_EQ(channels_, 1);
  InThreads(
      8, [&](int) { worker->Read(Recorder<v1::ReadResponse>::New(), Soon()); });
  EXPECT_EQ(channels_, 3);
}

TEST_F(CacheTest, APeerIsSharedWhileInUseButNotAcrossItsRestart) {
  const auto cache = NewCache({});
  const Address address = *Address::Parse(server_->address());
  std::shared_ptr<WorkerInterface> peer = cache->GetWorkerAt(address, 1);
  EXPECT_EQ(cache->GetWorkerAt(address, 1), peer);
  EXPECT_NE(cache->GetWorkerAt(address, 2), peer);
  const std::weak_ptr<WorkerInterface> unused = std::exchange(peer, nullptr);
  EXPECT_TRUE(unused.expired());
}

TEST_F(CacheTest, AServerCanStopWhileCallsArrive) {
  for (int round = 0; round < 30; ++round) {
    std::unique_ptr<Server> server = StartServer();
    const std::shared_ptr<WorkerInterface> worker =
        *NewCache({server->address()})->GetWorker(kTask0);
    std::vector<std::shared_ptr<Recorder<v1::RunResponse>>> calls(50);
    for (auto& call : calls)
      worker->Run(call = Recorder<v1::RunResponse>::New(), Soon())->Send({});
    calls[round]->End().IgnoreError();
    server.reset();
    for (const auto& call : calls) EXPECT_FALSE(call->End().ok());
  }
}

TEST_F(CacheTest, TheLocalNameBypassesGrpc) {
  GrpcWorkerCache::Options options = CountingChannels();
  options.local_worker = *NewEmbeddedWorker({});
  options.local_name = kTask0;
  const auto cache = NewCache({DeadAddress(), server_->address()}, options);
  EXPECT_OK(Listing(*cache, kTask0).Get());
  EXPECT_EQ(channels_, 0);
  EXPECT_OK(Listing(*cache, "/job:worker/task:1").Get());
  EXPECT_EQ(channels_, 1);
  env_.reset();
}

TEST_F(CacheTest, ReachesAWorkerByNameAndOverIpv6) {
  const std::string port =
      server_->address().substr(server_->address().rfind(':'));
  EXPECT_OK(Listing(*NewCache({"localhost" + port}), kTask0).Get());
  EXPECT_OK(Listing(*NewCache({"[::ffff:127.0.0.1]" + port}), kTask0).Get());
}

TEST_F(CacheTest, IgnoresAProxyInTheEnvironment) {
  setenv("https_proxy", ("http://" + DeadAddress()).c_str(), 1);
  EXPECT_OK(Listing(*NewCache({server_->address()}), kTask0).Get());
  unsetenv("https_proxy");
}

TEST_F(CacheTest, DescribeRetriesUntilTheWorkerIsUp) {
  const std::string address = DeadAddress();
  const auto cache = NewCache({address});
  const Listing patient(*cache, kTask0);
  EXPECT_ERROR(Listing(*cache, kTask0, absl::Now() + absl::Seconds(1)).Get(),
               Code::kUnavailable, "Describe", kTask0, address, "refused");
  const std::unique_ptr<Server> late = StartServer(address);
  EXPECT_OK(patient.Get());
}

TEST_F(CacheTest, DescribeCanBeCancelled) {
  const Listing listing(*NewCache({DeadAddress()}), kTask0,
                        absl::InfiniteFuture());
  listing.cancel();
  EXPECT_FALSE(listing.Get().ok());
  listing.cancel();
}

TEST_F(CacheTest, ACallbackMayDestroyItsCache) {
  auto cache = NewCache({server_->address()});
  Completion started;
  Completion done;
  cache->ListDevices(kTask0, Soon(),
                     [&](const absl::StatusOr<WorkerDevices>& devices) {
                       started.Wait().IgnoreError();
                       cache.reset();
                       done.Finish(devices.status());
                     });
  started.Finish();
  EXPECT_OK(done.Wait(Soon()));
  env_.reset();
}

TEST_F(CacheTest, TeardownEndsEveryCallAndRefusesNewOnes) {
  const auto cache = NewCache({server_->address(), DeadAddress()});
  const std::shared_ptr<WorkerInterface> worker = *cache->GetWorker(kTask0);
  const auto open = Recorder<v1::RunResponse>::New();
  const SinkPtr<v1::RunRequest> requests =
      worker->Run(open, absl::InfiniteFuture());
  const Listing retrying(*cache, "/job:worker/task:1", absl::InfiniteFuture());
  env_.reset();
  EXPECT_TRUE(retrying.done->failed());
  EXPECT_ERROR(open->End(), Code::kCancelled, "shutting down");
  requests->Send({});

  const auto late = Recorder<v1::RunResponse>::New();
  worker->Run(late, Soon())->Send({});
  EXPECT_ERROR(late->End(), Code::kCancelled, "shutting down");
}

// Both transports keep the same promises.
class TransportTest : public CacheTest,
                      public testing::WithParamInterface<bool> {
 protected:
  ~TransportTest() override { env_.reset(); }

  const std::shared_ptr<WorkerInterface> worker_ =
      *NewCache({server_->address()},
                {.local_worker = GetParam() ? *NewEmbeddedWorker({}) : nullptr,
                 .local_name = kTask0})
           ->GetWorker(kTask0);
  const std::shared_ptr<Recorder<v1::RunResponse>> responses_ =
      Recorder<v1::RunResponse>::New();
};

INSTANTIATE_TEST_SUITE_P(, TransportTest, testing::Bool(),
                         [](const auto& info) {
                           return info.param ? "Local" : "Grpc";
                         });

TEST_P(TransportTest, KeepsMessagesInOrderAndAheadOfTheWorkersClose) {
  const SinkPtr<v1::RunRequest> requests = worker_->Run(responses_, Soon());
  v1::RunRequest hello;
  hello.mutable_hello()->set_max_version(kMaxProtocolVersion);
  requests->Send(hello);
  for (uint64_t sequence = 1; sequence <= 100; ++sequence) {
    v1::RunRequest batch;
    batch.set_sequence(sequence);
    batch.set_goodbye(sequence == 100);
    requests->Send(batch);
  }
  EXPECT_OK(responses_->End());
  for (uint64_t sequence = 0; sequence <= 100; ++sequence)
    EXPECT_EQ(responses_->Next()->received_up_to(), sequence);
}

TEST_P(TransportTest, ErrorsNameTheMethodAndTheTarget) {
  worker_->Run(responses_, Soon())->Send({});
  EXPECT_ERROR(responses_->End(), Code::kInvalidArgument,
               "Run to /job:worker/task:0", "hello");
}

TEST_P(TransportTest, CallsEndAtTheirDeadline) {
  worker_->Run(responses_, absl::Now() + kMoment);
  EXPECT_ERROR(responses_->End(), Code::kDeadlineExceeded, "Run to");
}

TEST_P(TransportTest, CallsCanBeCancelled) {
  worker_->Run(responses_, absl::InfiniteFuture())
      ->Close(absl::AbortedError("changed my mind"));
  EXPECT_ERROR(responses_->End(), Code::kAborted, "changed my mind");
}

}  // namespace
}  // namespace farhand::internal
