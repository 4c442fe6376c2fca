#include "tensor/device_name.h"

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(DeviceName, TakesEverySpelling) {
  for (const char* text :
       {"/job:worker/task:1/device:GPU:0",
        "/job:worker/replica:0/task:1/device:gpu:0", "/JOB:Worker/TASK:1/GPU:0",
        " job:worker/task:1/gpu:0/\n"}) {
    ASSERT_OK_AND_ASSIGN(const DeviceName name, DeviceName::Parse(text));
    EXPECT_EQ(name.ToString(), "/job:worker/task:1/device:GPU:0");
  }
}

TEST(DeviceName, MatchesOnThePartsThatItHas) {
  const DeviceName full = *DeviceName::Parse("/job:ps/task:1/device:CPU:0");
  EXPECT_TRUE(DeviceName::Parse("/task:1/cpu")->Matches(full));
  EXPECT_FALSE(DeviceName::Parse("/task:1/gpu")->Matches(full));
  EXPECT_FALSE(DeviceName::Parse("/job:worker")->Matches(full));
}

TEST(DeviceName, SaysWhatIsWrong) {
  const auto parse = DeviceName::Parse;
  EXPECT_ERROR(parse(""), Code::kInvalidArgument, "names nothing");
  EXPECT_ERROR(parse("/task:-1"), Code::kInvalidArgument,
               "\"-1\" is not an index");
  EXPECT_ERROR(parse("/task:99999999999"), Code::kInvalidArgument,
               "not an index");
  EXPECT_ERROR(parse("/task:0/task:1"), Code::kInvalidArgument, "task twice");
  EXPECT_ERROR(parse("/replica:1"), Code::kInvalidArgument, "only replica");
  EXPECT_ERROR(parse("cuda:0"), Code::kInvalidArgument, "\"cuda:0\"",
               "expected a name like");
  EXPECT_ERROR(parse(std::string(1000, '/')), Code::kInvalidArgument,
               "over 256");
}

}  // namespace
}  // namespace farhand::internal
