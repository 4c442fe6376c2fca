// Names and files.

#include <atomic>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "tests/support/cluster.h"
#include "tests/support/tensors.h"

namespace farhand::internal {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Names, OutliveTheirPublisherAndAreSharedWithoutACopy) {
  const Cluster cluster(2, {"--memory_limit=3MiB"});
  {
    const Session publisher = cluster.NewSession();
    ASSERT_OK(publisher.Publish(
        "w",
        publisher.Fill({kMiB / 2}, 7, DType::kFloat32, cluster.device(1))));
  }
  EXPECT_ERROR(cluster.Ones(2 * kMiB, 1).Wait(kPatience),
               Code::kResourceExhausted, "out of memory");
  {
    ASSERT_OK_AND_ASSIGN(const Tensor mine, cluster.session().Lookup("w"));
    ASSERT_OK_AND_ASSIGN(const Tensor theirs, cluster.NewSession().Lookup("w"));
    EXPECT_EQ(mine.device(), cluster.device(1));
    ASSERT_OK(cluster.session().Unpublish("w"));
    EXPECT_ERROR(cluster.session().Lookup("w"), Code::kNotFound, "\"w\"");
    EXPECT_ERROR(cluster.session().Unpublish("w"), Code::kNotFound, "\"w\"");
    EXPECT_EQ(cluster.stats(1).bytes_in_use, 2 * kMiB);
    EXPECT_THAT(Values<float>(Min(theirs)), ElementsAre(7));
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Names, ReadersSeeWholeValuesWhileOthersReplaceThem) {
  const Cluster cluster(2);
  ASSERT_OK(cluster.session().Publish("w", cluster.Ones(64, 0)));
  std::atomic<int> publishers = 2;
  InThreads(4, [&](int thread) {
    const Session session = cluster.NewSession();
    for (int i = 1; thread < 2 && i <= 20; ++i)
      EXPECT_OK(session.Publish(
          "w", session.Fill({i}, i, DType::kInt32, cluster.device(thread))));
    if (thread < 2) --publishers;
    while (thread >= 2 && publishers > 0) {
      ASSERT_OK_AND_ASSIGN(const Tensor value, session.Lookup("w"));
      if (value.dtype() == DType::kInt32) {
        EXPECT_THAT(Values<int32_t>(value), Each(value.shape()[0]));
      }
    }
  });
  ASSERT_OK(cluster.session().Publish("w", cluster.Ones(4, 1)));
  EXPECT_EQ(cluster.stats(0).bytes_in_use, 0);
  EXPECT_EQ(cluster.stats(1).bytes_in_use, 4);
}

TEST(Names, APublishThatFailsOrTimesOutLeavesTheOldValue) {
  const Cluster cluster(1, {"--max_handles=8"});
  const Session& session = cluster.session();
  const Tensor one = cluster.Ones(4, 0);
  ASSERT_OK(session.Publish("w", one));
  EXPECT_ERROR(
      session.Publish(
          "w", Gather(one, session.Fill({1}, 9, DType::kInt64, one.device()))),
      Code::kOutOfRange, "index 9");
  EXPECT_ERROR(session.Publish("w", cluster.Endless(0), kMoment),
               Code::kDeadlineExceeded, cluster.address(0));
  EXPECT_ERROR(session.Publish("", one), Code::kInvalidArgument, "empty");
  EXPECT_ERROR(session.Publish("\xff", one), Code::kInvalidArgument, "UTF-8");
  EXPECT_ERROR(session.Publish(std::string(5000, 'x'), one),
               Code::kInvalidArgument, "4096");
  EXPECT_ERROR(cluster.NewSession().Publish("w", one), Code::kInvalidArgument,
               "another session");
  EXPECT_EQ(cluster.stats(0).bytes_in_use, 4);  // So the endless op is over.
  EXPECT_THAT(Values<float>(*session.Lookup("w")), ElementsAre(1));

  for (int i = 1; i < 8; ++i) ASSERT_OK(session.Publish(absl::StrCat(i), one));
  EXPECT_ERROR(session.Publish("more", one), Code::kResourceExhausted,
               "8 names");
  EXPECT_OK(session.Publish("w", one));
}

TEST(Names, ADeadWorkerHidesOnlyItsOwn) {
  Cluster cluster(2);
  const Session& session = cluster.session();
  ASSERT_OK(session.Publish("lost", cluster.Ones(4, 1)));
  cluster.Stop(1);
  ASSERT_OK(session.Publish("kept", cluster.Ones(4, 0)));
  EXPECT_OK(session.Lookup("kept"));
  EXPECT_ERROR(session.Lookup("lost"), Code::kUnavailable, "\"lost\"",
               cluster.address(1));
}

class FilesTest : public testing::Test {
 protected:
  static std::filesystem::path NewFolder() {
    const std::filesystem::path folder =
        testing::TempDir() +
        testing::UnitTest::GetInstance()->current_test_info()->name();
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    return folder;
  }
  int64_t CountFiles() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

  const std::filesystem::path folder_ = NewFolder();
  const Cluster cluster_{2, {"--data_dir=" + folder_.string()}};
  const Session& session_ = cluster_.session();
};

TEST_F(FilesTest, SaveAndLoadKeepEveryBitAndSpareTheClient) {
  const HostTensor large = RandomBits(DType::kBFloat16, {3, 1500, 1001}, 1);
  const HostTensor small = RandomBits(DType::kFloat64, {3, 5}, 2);
  ASSERT_OK(session_.SaveSafetensors(
      "m.safetensors",
      {{"large", session_.Upload(large, cluster_.device(0))},
       {"small", Transpose(session_.Upload(small, cluster_.device(1)))}}));
  const int64_t uploaded = cluster_.stats(1).bytes_from_clients;
  ASSERT_OK_AND_ASSIGN(
      NamedTensors loaded,
      session_.LoadSafetensors("m.safetensors", cluster_.device(1)));
  EXPECT_EQ(cluster_.stats(0).bytes_to_clients, 0);
  EXPECT_EQ(cluster_.stats(1).bytes_from_clients, uploaded);
  EXPECT_TRUE(Same(loaded["large"].Fetch(kPatience), large));

  ASSERT_OK(session_.SaveNpy("s.npy", Transpose(loaded["small"])));
  EXPECT_TRUE(Same(ReadNpy(folder_ / "s.npy"), small));
  EXPECT_TRUE(Same(
      session_.LoadNpy("s.npy", cluster_.device(0))->Fetch(kPatience), small));
  loaded.clear();
  EXPECT_TRUE(HoldsNothing(session_));
}

TEST_F(FilesTest, RowsAreASliceOfTheFile) {
  const Tensor table = session_.Upload(
      RandomBits(DType::kFloat32, {2001, 1501}, 1), cluster_.device(0));
  ASSERT_OK(session_.SaveNpy("t.npy", table));
  for (const Range& rows : std::vector<Range>{{},
                                              {3, -700},
                                              {.start = -1500, .step = 2},
                                              {.stop = 9000, .step = 999},
                                              {5, 2}}) {
    ASSERT_OK_AND_ASSIGN(
        const Tensor part,
        session_.LoadNpyRows("t.npy", cluster_.device(1), rows));
    ASSERT_OK_AND_ASSIGN(const HostTensor expected,
                         Slice(table, {rows}).Fetch(kPatience));
    EXPECT_EQ(part.device(), cluster_.device(1));
    EXPECT_EQ(cluster_.stats(1).bytes_in_use, std::ssize(expected.bytes()));
    EXPECT_TRUE(Same(part.Fetch(kPatience), expected));
  }
  EXPECT_ERROR(session_.LoadNpyRows("t.npy", table.device(), {.step = -1}),
               Code::kInvalidArgument, "t.npy", "positive");
}

TEST_F(FilesTest, SafetensorsMayHaveTheSuffixOfAnIndex) {
  const Device device = cluster_.device(1);
  ASSERT_OK(session_.SaveSafetensors(
      "a.json", {{"a", session_.Upload(Host<int32_t>({1}, {7}), device)}}));
  ASSERT_OK_AND_ASSIGN(NamedTensors loaded,
                       session_.LoadSafetensors("a.json", device));
  EXPECT_THAT(Values<int32_t>(loaded["a"]), ElementsAre(7));
}

TEST_F(FilesTest, AnIndexLoadsFromItsShards) {
  const Device device = cluster_.device(1);
  ASSERT_OK(session_.SaveSafetensors(
      "1.safetensors",
      {{"a", session_.Upload(Host<int32_t>({3}, {1, 2, 3}), device)}}));
  ASSERT_OK(session_.SaveSafetensors(
      "2.safetensors",
      {{"b", session_.Upload(Host<int32_t>({2, 2}, {4, 5, 6, 7}), device)}}));
  std::ofstream(folder_ / "m.index.json")
      << R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})";
  ASSERT_OK_AND_ASSIGN(NamedTensors loaded,
                       session_.LoadSafetensors("m.index.json", device));
  EXPECT_EQ(loaded["a"].device(), device);
  EXPECT_THAT(Values<int32_t>(loaded["a"]), ElementsAre(1, 2, 3));
  EXPECT_THAT(Values<int32_t>(loaded["b"]), ElementsAre(4, 5, 6, 7));

  std::filesystem::remove(folder_ / "1.safetensors");
  EXPECT_ERROR(session_.LoadSafetensors("m.index.json", device),
               Code::kNotFound, "m.index.json", "1.safetensors");
  ASSERT_OK_AND_ASSIGN(
      loaded,
      session_.LoadSafetensors("m.index.json", device,
                               {.keys = {{"b"}}, .rows = Range{.start = 1}}));
  EXPECT_EQ(loaded.size(), 1);
  EXPECT_THAT(Values<int32_t>(loaded["b"]), ElementsAre(6, 7));
  loaded.clear();
  EXPECT_TRUE(HoldsNothing(session_));
}

TEST_F(FilesTest, ListsLongerThanAMessageArriveWhole) {
  NamedTensors many;
  const Tensor one = cluster_.Ones(4, 0);
  for (int i = 0; i < 800; ++i)
    many[absl::StrCat(i, std::string(3000, 'k'))] = one;
  ASSERT_OK(session_.SaveSafetensors("many.safetensors", many));
  ASSERT_OK_AND_ASSIGN(
      const NamedTensors loaded,
      session_.LoadSafetensors("many.safetensors", one.device()));
  EXPECT_EQ(loaded.size(), many.size());
  EXPECT_THAT(Values<float>(loaded.at(many.rbegin()->first)), ElementsAre(1));
}

TEST_F(FilesTest, AnInterruptedSaveLeavesTheOldFileAndNoOther) {
  ASSERT_OK(session_.SaveNpy("x.safetensors", cluster_.Ones(4, 0)));
  NamedTensors huge;
  const Tensor part = cluster_.Ones(16 * kMiB, 0);
  for (int i = 0; i < 256; ++i) huge[absl::StrCat(i)] = part;
  {
    const CancelScope once_writing([&] { return CountFiles() > 1; });
    EXPECT_ERROR(session_.SaveSafetensors("x.safetensors", huge),
                 Code::kCancelled);
  }
  EXPECT_OK(cluster_.stats(0).status);  // Which waits for the save to end.
  EXPECT_EQ(CountFiles(), 1);
  EXPECT_TRUE(Same(ReadNpy(folder_ / "x.safetensors"), Host<float>({1}, {1})));
}

}  // namespace
}  // namespace farhand::internal
