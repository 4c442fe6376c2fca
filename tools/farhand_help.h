#ifndef FARHAND_TOOLS_FARHAND_HELP_H_
#define FARHAND_TOOLS_FARHAND_HELP_H_

#include <string>

#include "absl/types/span.h"

namespace farhand::internal {

// What `farhand --help` shows: the help of the first command among `arguments`,
// or else the list of commands.
std::string FarhandHelp(absl::Span<const std::string> arguments);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_FARHAND_HELP_H_
