#ifndef FARHAND_BASE_OWN_BINARY_H_
#define FARHAND_BASE_OWN_BINARY_H_

#include <string>

namespace farhand::internal {

// The path of the program, or of the shared library, that holds this function,
// with links resolved. Empty if that file is gone.
std::string OwnBinary();

}  // namespace farhand::internal

#endif  // FARHAND_BASE_OWN_BINARY_H_
