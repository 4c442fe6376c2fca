// Workers at ssh:// addresses, under the sanitizers. A local shell stands for
// the host; tests/python/ssh/ has a real sshd.

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/future.h"
#include "client/farhand.h"
#include "tests/support/matchers.h"
#include "tests/support/tensors.h"

namespace farhand::internal {
namespace {

class SshTest : public testing::Test {
 protected:
  // "sh -c sh" ignores ssh's arguments, and reads the launch script.
  static void SetUpTestSuite() {
    setenv(
        "FARHAND_SSH",
        absl::StrCat("PATH='", std::filesystem::absolute("tools").string(),
                     "':\"$PATH\" sh -c 'case $* in *mute*) exec sleep 600;; "
                     "esac; exec sh' ssh")
            .c_str(),
        /*overwrite=*/1);
    unsetenv("SSH_CONNECTION");
  }
};

TEST_F(SshTest, ThreadsShareTheTunnels) {
  ASSERT_OK_AND_ASSIGN(const Session session, Connect({"ssh://a", "ssh://b"}));
  std::vector<std::jthread> threads;
  for (const int64_t size : {3, 100'000, 3'000'001, 5'000'000}) {
    threads.emplace_back([&, size] {
      std::vector<int32_t> values(size);
      std::iota(values.begin(), values.end(), 0);
      const Tensor there = session.Upload(
          *HostTensor::FromVector({size}, values), session.devices()[0]);
      EXPECT_TRUE(Values<int32_t>(there.To(session.devices()[1])) == values);
    });
  }
  threads.clear();
  EXPECT_GT(session.Stats()[0].bytes_to_peers, 32'000'000);
}

TEST_F(SshTest, ClosingEndsALoginThatHangs) {
  ASSERT_OK_AND_ASSIGN(const Session session, Connect({"ssh://a"}));
  Completion waiting;
  const std::jthread closer([&] {
    waiting.Wait().IgnoreError();
    session.Close();
  });
  const CancelScope while_waiting([&] {
    waiting.Finish();
    return false;
  });
  EXPECT_ERROR(
      session.AddWorker("ssh://mute", {.timeout = absl::InfiniteDuration()}),
      Code::kFailedPrecondition, "closed");
}

}  // namespace
}  // namespace farhand::internal
