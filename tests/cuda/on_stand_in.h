// A fixture for tests of the CUDA backend on the stand-in.

#ifndef FARHAND_TESTS_CUDA_ON_STAND_IN_H_
#define FARHAND_TESTS_CUDA_ON_STAND_IN_H_

#include <string_view>

#include "client/farhand.h"
#include "tests/support/matchers.h"
#include "tools/embedded.h"
#include "tools/selftest/checks.h"

namespace farhand::internal {

// Has an embedded worker, so that the stand-in's counters see its work.
class OnStandIn : public testing::Test {
 protected:
  Device Find(std::string_view name) const {
    return session.FindDevice(name).value();
  }

  // For the self-test's checks of the first GPU against the CPU.
  Subject subject() const {
    return {session, gpu, cpu, other_gpu, /*quick=*/true};
  }

  const Session session = ConnectEmbedded().value();
  const Device cpu = Find("/cpu:0");
  const Device gpu = Find("/gpu:0");
  const Device other_gpu = Find("/gpu:1");
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_CUDA_ON_STAND_IN_H_
