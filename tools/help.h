// Writes the text that --help shows. Abseil's own would list the flags of every
// linked library, under the paths of their source files.

#ifndef FARHAND_TOOLS_HELP_H_
#define FARHAND_TOOLS_HELP_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"

namespace farhand::internal {

// A heading, and under it each flag with its description and default. A flag is
// given as it should be shown, such as "listen=HOST:PORT" or "insecure".
std::string DescribeFlags(std::string_view heading,
                          absl::Span<const std::string_view> flags);

// The same for the flags that a user's own main file defines, in a worker with
// custom ops. Empty if there are none.
std::string DescribeUsersFlags();

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_HELP_H_
