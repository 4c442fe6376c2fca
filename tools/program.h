// What the main() of each program needs.

#ifndef FARHAND_TOOLS_PROGRAM_H_
#define FARHAND_TOOLS_PROGRAM_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"

namespace farhand::internal {

// Gives the text for --help, which may depend on the program's arguments.
using HelpText = absl::FunctionRef<std::string(absl::Span<const std::string>)>;

// Tunes the process, parses the flags, and sends logs to standard error.
// Returns the other arguments, without the program's name. With --help or
// --version, it prints that and exits instead.
std::vector<std::string> StartProgram(int argc, char** argv, HelpText help);

// Reports an error on standard error, and returns what main() should.
int ExitStatus(std::string_view program, const absl::Status& status);

// The path of a program that is installed beside this one.
std::string SiblingProgram(std::string_view name);

// A flag such as 4GiB, 1.5G, 500MB or 1024. K, M, G and T alone count in 1024s.
struct ByteSize {
  int64_t bytes = 0;
};
bool AbslParseFlag(std::string_view text, ByteSize* size, std::string* error);
std::string AbslUnparseFlag(ByteSize size);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_PROGRAM_H_
