#include "tensor/npy.h"

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/strings/str_split.h"
#include "tests/support/matchers.h"
#include "tests/support/programs.h"

namespace farhand::internal {
namespace {

std::string Contents(const std::string& path) {
  return (std::stringstream() << std::ifstream(path, std::ios::binary).rdbuf())
      .str();
}

std::string NpyBytes(const std::string& header, const std::string& data = "") {
  return std::string("\x93NUMPY\x01\x00", 8) +
         static_cast<char>(header.size()) + '\0' + header + data;
}

std::string NpyHeaderFor(const std::string& descr, const std::string& shape) {
  return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape +
         "}";
}

absl::StatusOr<HostTensor> ReadBytes(const std::string& bytes) {
  const std::string path = testing::TempDir() + "sample.npy";
  std::ofstream(path, std::ios::binary) << bytes;
  return ReadNpy(path);
}

TEST(Npy, ReadsWhatNumPyWritesAndWritesWhatNumPyWould) {
  ASSERT_OK_AND_ASSIGN(const auto lines,
                       RunPython("tests/tensor/npy_samples.py"));
  ASSERT_GT(lines.size(), 600U);
  const std::string rewritten = testing::TempDir() + "rewritten.npy";
  for (const std::string& line : lines) {
    const std::pair<std::string, std::string> paths = absl::StrSplit(line, ' ');
    ASSERT_OK_AND_ASSIGN(const HostTensor tensor, ReadNpy(paths.first));
    ASSERT_OK(WriteNpy(rewritten, tensor));
    ASSERT_TRUE(Contents(rewritten) == Contents(paths.second)) << line;
  }
}

TEST(Npy, ReadsHeadersFromOtherWriters) {
  ASSERT_OK_AND_ASSIGN(
      const HostTensor tensor,
      ReadBytes(NpyBytes(
          R"({ "shape" : (1L, 2L) ,"fortran_order":False,"descr":"u1" })",
          "\1\2")));
  EXPECT_EQ(tensor.shape(), (Shape{1, 2}));
  EXPECT_THAT(*tensor.values<uint8_t>(), testing::ElementsAre(1, 2));
}

TEST(Npy, NamesTheFileAndWhatIsWrongWithIt) {
  const auto with = [](const std::string& descr, const std::string& shape) {
    return ReadBytes(NpyBytes(NpyHeaderFor(descr, shape)));
  };
  EXPECT_ERROR(ReadNpy("missing.npy"), Code::kNotFound, "missing.npy");
  EXPECT_ERROR(ReadNpy("."), Code::kInvalidArgument, "not a regular file");
  EXPECT_ERROR(ReadBytes("1,2,3\n4,5,6\n"), Code::kInvalidArgument,
               "sample.npy", "not a .npy file");
  EXPECT_ERROR(ReadBytes("PK\3\4......"), Code::kInvalidArgument, ".npz");
  EXPECT_ERROR(ReadBytes("\x93NUMPY\x09....."), Code::kInvalidArgument,
               "version 9");
  EXPECT_ERROR(ReadBytes("\x93NUMPY\x02.\xff\xff\xff\xff"),
               Code::kInvalidArgument, "above the limit");
  EXPECT_ERROR(with("'|O'", "(1,)"), Code::kInvalidArgument, "pickled");
  EXPECT_ERROR(with("'<U3'", "(1,)"), Code::kInvalidArgument,
               "unsupported dtype \"<U3\"");
  EXPECT_ERROR(with("[('a', '<f4')]", "(1,)"), Code::kInvalidArgument,
               "structured");
  EXPECT_ERROR(with("'<f4'", "(-1,)"), Code::kInvalidArgument, "negative");
  EXPECT_ERROR(with("'<f4'", "(4294967296, 4294967296)"),
               Code::kInvalidArgument, "too large");
  EXPECT_ERROR(with("'<f4'", "(1000000000000,)"), Code::kDataLoss, "truncated",
               "4000000000000 bytes");
  EXPECT_ERROR(ReadBytes(NpyBytes("{'descr': '<f4'}")), Code::kInvalidArgument,
               "needs descr, fortran_order and shape");
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string whole = NpyBytes(NpyHeaderFor("'<i2'", "(2,)"), "abcd");
  ASSERT_OK(ReadBytes(whole));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_ERROR(ReadBytes(whole.substr(0, size)), Code::kDataLoss,
                 "truncated");
}

TEST(Npy, AFailedWriteLeavesTheOldFileAndNoOther) {
  const std::string folder = testing::TempDir() + "failed_write/";
  std::filesystem::create_directories(folder + "taken.npy");
  std::ofstream(folder + "old.npy") << "old";
  EXPECT_ERROR(WriteNpy(folder + "old.npy",
                        *HostTensor::FromVector<BFloat16>({}, {{0}})),
               Code::kInvalidArgument, "bfloat16");
  EXPECT_ERROR(
      WriteNpy(folder + "taken.npy", *HostTensor::FromVector<float>({}, {0})),
      Code::kFailedPrecondition, "taken.npy");
  EXPECT_EQ(Contents(folder + "old.npy"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
}

}  // namespace
}  // namespace farhand::internal
