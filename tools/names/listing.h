// What farhand ls prints.

#ifndef FARHAND_TOOLS_NAMES_LISTING_H_
#define FARHAND_TOOLS_NAMES_LISTING_H_

#include <string>
#include <vector>

#include "client/session.h"

namespace farhand::internal {

// A line each. A name that is more than plain text is quoted.
std::string FormatAsText(const std::vector<PublishedTensor>& tensors);
std::string FormatAsJson(const std::vector<PublishedTensor>& tensors);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_NAMES_LISTING_H_
