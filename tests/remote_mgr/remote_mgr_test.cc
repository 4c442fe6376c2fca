#include "remote_mgr/remote_mgr.h"

#include <memory>
#include <thread>

#include "absl/log/log.h"
#include "device/cpu/host_allocator.h"
#include "tests/support/matchers.h"

namespace farhand::internal {

class RemoteMgrTestPeer {
 public:
  static Mutex& MutexOf(RemoteMgr& mgr) { return mgr.mu_; }
};

namespace {

// Each test here takes milliseconds, unless threads deadlock. Those could not
// be joined, so this ends the program and says why.
class DeadlockAlarm {
  Completion disarmed_;
  std::jthread thread_{[this] {
    LOG_IF(FATAL, !disarmed_.Wait(absl::Now() + absl::Seconds(10)).ok())
        << "deadlock: RemoteMgr must let readers share its mutex, and must not "
           "hold it while it waits for a handle";
  }};

 public:
  ~DeadlockAlarm() { disarmed_.Finish(); }
};

class RemoteMgrTest : public testing::Test {
 protected:
  static HandlePtr Pending(HandleId id, const Place& place) {
    return std::make_shared<TensorHandle>(
        id, TensorSpec{DType::kInt8, {2, 3}},
        std::make_shared<Place>(place.worker, place.incarnation.load(),
                                place.device));
  }
  HandlePtr Pending(uint64_t op) const { return Pending(HandleId(op), home_); }

  static void MakeReady(TensorHandle& handle) {
    handle.SetRemoteAddress(handle.address());
  }

  DeadlockAlarm alarm_;
  const Place home_ = {"/job:worker/task:0", 10, 0};
  const Place away_ = {"/job:worker/task:1", 20, 0};
  std::shared_ptr<RemoteMgr> mgr_ = RemoteMgr::Create();
};

TEST_F(RemoteMgrTest, AddsGetsAndDeletes) {
  const HandlePtr first = Pending(HandleId(7, 0), home_);
  const HandlePtr second = Pending(HandleId(7, 1), home_);
  ASSERT_OK(mgr_->AddOutputs({first, second}));
  EXPECT_EQ(*mgr_->Get(HandleId(7, 1)), second);
  ASSERT_OK(mgr_->Delete(HandleId(7, 1)));
  EXPECT_TRUE(second->pending());
  EXPECT_ERROR(mgr_->Get(HandleId(7, 1)), Code::kNotFound, "7:1");
  EXPECT_ERROR(mgr_->Delete(HandleId(7, 1)), Code::kNotFound, "7:1");
  EXPECT_EQ(mgr_->size(), 1);
}

TEST_F(RemoteMgrTest, ADuplicateIdChangesNothing) {
  const HandlePtr original = Pending(2);
  ASSERT_OK(mgr_->Add(original));
  EXPECT_ERROR(mgr_->AddOutputs({Pending(1), Pending(2), Pending(3)}),
               Code::kAlreadyExists, "2:0");
  EXPECT_EQ(mgr_->size(), 1);
  EXPECT_EQ(*mgr_->Get(HandleId(2)), original);
}

// The buffer aborts if it is freed under a lock.
TEST_F(RemoteMgrTest, DropsTheLastReferenceAfterUnlocking) {
  const auto pool =
      std::make_shared<MemoryPool>(std::make_unique<HostAllocator>(0), 12);
  for (const uint64_t op : {1, 2}) {
    const HandlePtr handle = Pending(op);
    handle->SetValue(
        StridedTensor::RowMajor(handle->spec(), *pool->Allocate(6)));
    ASSERT_OK(mgr_->Add(handle));
  }
  ASSERT_OK(mgr_->Delete(HandleId(1)));
  EXPECT_EQ(pool->bytes_in_use(), 6);
  mgr_->Close(absl::CancelledError());
  EXPECT_EQ(pool->bytes_in_use(), 0);
}

TEST_F(RemoteMgrTest, WhatGetReturnsSurvivesARacingDelete) {
  constexpr uint64_t kCount = 5000;
  for (uint64_t op = 0; op < kCount; ++op) ASSERT_OK(mgr_->Add(Pending(op)));
  InThreads(3, [&](int thread) {
    for (uint64_t op = 0; op < kCount; ++op) {
      if (thread == 0) {
        EXPECT_OK(mgr_->Delete(HandleId(op)));
      } else if (const auto handle = mgr_->Get(HandleId(op)); handle.ok()) {
        EXPECT_EQ((*handle)->id(), HandleId(op));
      }
    }
  });
  EXPECT_EQ(mgr_->size(), 0);
}

TEST_F(RemoteMgrTest, ReadersGoOnWhileAnotherReaderHoldsTheMutex) {
  const HandlePtr handle = Pending(1);
  ASSERT_OK(mgr_->Add(handle));
  const ReaderMutexLock held(RemoteMgrTestPeer::MutexOf(*mgr_));
  std::jthread([&] {
    EXPECT_EQ(*mgr_->Get(handle->id()), handle);
    EXPECT_EQ(mgr_->size(), 1);
    EXPECT_OK(mgr_->Deserialize(*mgr_->Serialize(handle, home_, std::nullopt)));
  }).join();
}

TEST_F(RemoteMgrTest, SerializesTheAddressThatTheFutureCarries) {
  // The worker has not said which run of it this is, so the place cannot know.
  const HandlePtr handle = Pending(HandleId(7, 2), {home_.worker, 0, 3});
  ASSERT_OK(mgr_->Add(handle));
  const RemoteAddress reported = {home_.worker, 42, HandleId(7, 2)};
  handle->SetRemoteAddress(reported);
  EXPECT_EQ(*handle->WaitForAddress(Soon()), reported);
  ASSERT_OK_AND_ASSIGN(const v1::RemoteHandle serialized,
                       mgr_->Serialize(handle, home_, Soon()));
  EXPECT_EQ(serialized.task_name(), home_.worker);
  EXPECT_EQ(serialized.incarnation(), 42);
  EXPECT_EQ(serialized.device(), 3);
  EXPECT_EQ(serialized.handle(), HandleId(7, 2).word());
}

TEST_F(RemoteMgrTest, SerializesTheMirrorWhereThereIsOneAndElseTheHome) {
  const HandlePtr handle = Pending(1);
  const HandlePtr mirror = Pending(HandleId(2), away_);
  ASSERT_OK(mgr_->AddOutputs({handle, mirror}));
  EXPECT_EQ(mgr_->Serialize(handle, away_, std::nullopt)->handle(),
            handle->id().word());
  EXPECT_EQ(handle->SetMirror(mirror), nullptr);
  EXPECT_EQ(mgr_->Serialize(handle, away_, std::nullopt)->handle(),
            mirror->id().word());
  EXPECT_EQ(mgr_->Serialize(handle, away_, std::nullopt)->task_name(),
            away_.worker);
  EXPECT_EQ(mgr_->Serialize(handle, home_, std::nullopt)->handle(),
            handle->id().word());
}

TEST_F(RemoteMgrTest, AMirrorDiesWithItsWorkersIncarnationOrItsTransfer) {
  const HandlePtr handle = Pending(1);
  const HandlePtr old_mirror = Pending(HandleId(2), away_);
  EXPECT_EQ(handle->SetMirror(old_mirror), nullptr);
  const Place restarted = {away_.worker, away_.incarnation + 1, 0};
  EXPECT_EQ(handle->FindMirror(restarted), nullptr);

  const HandlePtr new_mirror = Pending(HandleId(3), restarted);
  EXPECT_EQ(handle->SetMirror(new_mirror), old_mirror);
  EXPECT_EQ(handle->FindMirror(restarted), new_mirror);
  new_mirror->Fail(absl::UnavailableError("lost"));
  EXPECT_EQ(handle->FindMirror(restarted), nullptr);
}

TEST_F(RemoteMgrTest, RefusesToSerializeAnImpostor) {
  ASSERT_OK(mgr_->Add(Pending(1)));
  EXPECT_ERROR(mgr_->Serialize(Pending(1), home_, std::nullopt),
               Code::kFailedPrecondition, "1:0", "another handle");
}

TEST_F(RemoteMgrTest, AWorkerDeserializesToItsLocalHandle) {
  const HandlePtr in_client = Pending(1);
  ASSERT_OK(mgr_->Add(in_client));
  const auto on_worker = RemoteMgr::Create();
  const HandlePtr local = Pending(1);
  ASSERT_OK(on_worker->Add(local));
  ASSERT_OK_AND_ASSIGN(v1::RemoteHandle serialized,
                       mgr_->Serialize(in_client, home_, std::nullopt));
  EXPECT_EQ(*on_worker->Deserialize(serialized), local);

  serialized.set_incarnation(home_.incarnation + 1);
  EXPECT_ERROR(on_worker->Deserialize(serialized), Code::kFailedPrecondition,
               "1:0", "another run");
}

TEST_F(RemoteMgrTest, TheClientDeserializesToAHandleThatOwnsNothing) {
  const HandlePtr home = Pending(1);
  const HandlePtr listed = Pending(HandleId(2), away_);
  ASSERT_OK(mgr_->AddOutputs({home, listed}));
  bool released = false;
  EXPECT_EQ(home->SetMirror(HandlePtr(listed.get(),
                                      [&](TensorHandle*) { released = true; })),
            nullptr);
  ASSERT_OK_AND_ASSIGN(
      const HandlePtr elsewhere,
      mgr_->Deserialize(*mgr_->Serialize(home, away_, std::nullopt)));
  EXPECT_EQ(elsewhere->address(),
            (RemoteAddress{away_.worker, away_.incarnation, HandleId(2)}));
  EXPECT_EQ(elsewhere->value(), nullptr);
  home->DropMirrors();
  EXPECT_TRUE(released);
}

TEST_F(RemoteMgrTest, FailureWakesEveryWaiterWithTheOriginalStatus) {
  const HandlePtr handle = Pending(1);
  ASSERT_OK(mgr_->Add(handle));
  const absl::Status cause = absl::ResourceExhaustedError("root cause");
  std::jthread waiters([&] {
    InThreads(3, [&](int) {
      EXPECT_EQ(mgr_->Serialize(handle, home_, Soon()).status(), cause);
    });
  });
  ASSERT_TRUE(Eventually([&] { return handle->content().waiters() == 3; }));
  handle->Fail(cause);
}

TEST_F(RemoteMgrTest, CloseFailsPendingHandlesAndLaterCalls) {
  const HandlePtr pending = Pending(1);
  const HandlePtr ready = Pending(2);
  MakeReady(*ready);
  ASSERT_OK(mgr_->AddOutputs({pending, ready}));
  const absl::Status reason = absl::UnavailableError("closing");
  mgr_->Close(reason);
  mgr_->Close(absl::InternalError("again"));
  EXPECT_EQ(pending->status(), reason);
  EXPECT_OK(ready->status());
  EXPECT_EQ(mgr_->Get(HandleId(2)).status(), reason);
  EXPECT_EQ(mgr_->Add(Pending(3)), reason);
  EXPECT_EQ(mgr_->Serialize(Pending(4), home_, Soon()).status(), reason);
}

// Thread A serializes a pending handle, not yet in the table, for a device
// where it has no mirror. If A waited inside the table's lock, even shared, B
// could not add the handle, and so would never make it ready.
class WaitingSerializeTest : public RemoteMgrTest {
 protected:
  void StartA(absl::Time deadline = Soon() + kPatience) {
    a_ = std::jthread([this, deadline, mgr = mgr_.get()] {
      result_.Resolve(mgr->Serialize(handle_, away_, deadline));
    });
    ASSERT_TRUE(Eventually([&] {
      return handle_->content().waiters() == 1 || result_.resolved();
    }));
  }

  void AddFromB() {
    b_ = std::jthread([this] { added_.Finish(mgr_->Add(handle_)); });
    ASSERT_OK(added_.Wait(Soon()));
    ASSERT_EQ(handle_->content().waiters(), 1);
  }

  absl::StatusOr<v1::RemoteHandle> ResultOfA() {
    a_.join();
    return result_.result();
  }

  const HandlePtr handle_ = Pending(5);
  Future<v1::RemoteHandle> result_;
  Completion added_;
  std::jthread a_;
  std::jthread b_;
};

TEST_F(WaitingSerializeTest, DoesNotKeepTheHandleFromBeingAdded) {
  StartA();
  AddFromB();
  MakeReady(*handle_);
  ASSERT_OK_AND_ASSIGN(const v1::RemoteHandle serialized, ResultOfA());
  EXPECT_EQ(serialized.handle(), handle_->id().word());
}

TEST_F(WaitingSerializeTest, EndsWithTheHandlesFailure) {
  StartA();
  AddFromB();
  handle_->Fail(absl::InternalError("root cause"));
  EXPECT_ERROR(ResultOfA(), Code::kInternal, "root cause");
}

TEST_F(WaitingSerializeTest, NoticesADeletion) {
  StartA();
  AddFromB();
  ASSERT_OK(mgr_->Delete(handle_->id()));
  MakeReady(*handle_);
  EXPECT_ERROR(ResultOfA(), Code::kNotFound, "5:0");
}

TEST_F(WaitingSerializeTest, EndsAtItsDeadlineAndLeavesTheHandleUsable) {
  StartA(absl::Now() + kMoment);
  ASSERT_OK(mgr_->Add(handle_));
  EXPECT_ERROR(ResultOfA(), Code::kDeadlineExceeded);
  MakeReady(*handle_);
  EXPECT_OK(mgr_->Serialize(handle_, away_, Soon()));
}

TEST_F(WaitingSerializeTest, EndsWithClose) {
  StartA();
  AddFromB();
  mgr_->Close(absl::UnavailableError("closing"));
  EXPECT_ERROR(ResultOfA(), Code::kUnavailable, "closing");
}

TEST_F(WaitingSerializeTest, EndsWithCloseEvenIfTheHandleWasNeverAdded) {
  StartA();
  mgr_->Close(absl::UnavailableError("closing"));
  EXPECT_ERROR(ResultOfA(), Code::kUnavailable, "closing");
}

TEST_F(WaitingSerializeTest, KeepsTheTableAlive) {
  StartA();
  AddFromB();
  b_.join();
  const std::weak_ptr<RemoteMgr> table = std::exchange(mgr_, nullptr);
  EXPECT_FALSE(table.expired());
  MakeReady(*handle_);
  EXPECT_OK(ResultOfA());
  EXPECT_TRUE(table.expired());
}

}  // namespace
}  // namespace farhand::internal
