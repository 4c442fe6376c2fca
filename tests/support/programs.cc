#include "tests/support/programs.h"

#include <fstream>

#include "absl/strings/str_split.h"
#include "base/subprocess.h"
#include "tests/support/matchers.h"

namespace farhand::internal {

absl::StatusOr<Finished> RunProgram(const std::vector<std::string>& argv) {
  FARHAND_ASSIGN_OR_RETURN(
      const auto process,
      Subprocess::Start(argv, Subprocess::Stderr::kMergeWithStdout));
  FARHAND_ASSIGN_OR_RETURN(const int status,
                           process->Wait(absl::Now() + 3 * kPatience));
  return Finished{status, process->unread_output()};
}

void ExpectRun(const std::vector<std::string>& argv, int status,
               const std::vector<std::string>& parts) {
  ASSERT_OK_AND_ASSIGN(const Finished run, RunProgram(argv));
  EXPECT_EQ(run.status, status) << run.output;
  for (const std::string& part : parts)
    EXPECT_THAT(run.output, testing::HasSubstr(part));
}

std::string TestFile(const std::string& name, const std::string& content) {
  std::string path = testing::TempDir() + name;
  std::ofstream(path) << content;
  return path;
}

absl::StatusOr<std::vector<std::string>> RunPython(const std::string& script) {
  FARHAND_ASSIGN_OR_RETURN(
      const Finished run,
      RunProgram({"../conda/python", script, testing::TempDir()}));
  if (run.status != 0) return absl::InternalError(run.output);
  return absl::StrSplit(run.output, '\n', absl::SkipEmpty());
}

}  // namespace farhand::internal
