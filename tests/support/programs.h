#ifndef FARHAND_TESTS_SUPPORT_PROGRAMS_H_
#define FARHAND_TESTS_SUPPORT_PROGRAMS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace farhand::internal {

struct Finished {
  int status = 0;
  std::string output;  // Standard output and error.
};

absl::StatusOr<Finished> RunProgram(const std::vector<std::string>& argv);

// Checks the exit status, and that the output has each part.
void ExpectRun(const std::vector<std::string>& argv, int status,
               const std::vector<std::string>& parts);

// Writes a file in the test's folder, and returns its path.
std::string TestFile(const std::string& name, const std::string& content);

// Runs a script with the environment's Python, and NumPy, and returns its
// lines. Its argument is a folder for files.
absl::StatusOr<std::vector<std::string>> RunPython(const std::string& script);

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_PROGRAMS_H_
