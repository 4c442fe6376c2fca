// Each takes any bytes, aborts if Farhand breaks a promise over them, and says
// whether they were accepted.

#ifndef FARHAND_TESTS_FUZZ_TARGETS_H_
#define FARHAND_TESTS_FUZZ_TARGETS_H_

#include <string_view>

namespace farhand::internal {

// As one session's op stream, to a worker in this process that dials nobody.
// The session must end when asked to and leave nothing behind. True if an op
// ran.
bool FuzzBatches(std::string_view input);

// As a .npy file.
bool FuzzNpy(std::string_view input);

// As a safetensors file.
bool FuzzSafetensors(std::string_view input);

// As the index of a sharded checkpoint.
bool FuzzIndex(std::string_view input);

// As a device name, an address, and each kind of list of workers.
bool FuzzNames(std::string_view input);

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_FUZZ_TARGETS_H_
