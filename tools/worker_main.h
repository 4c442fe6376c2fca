// The daemon as a function, for a worker with ops of your own. Public API, in a
// library of its own: //tools:worker_main, or farhand::worker in the bundle.

#ifndef FARHAND_TOOLS_WORKER_MAIN_H_
#define FARHAND_TOOLS_WORKER_MAIN_H_

#include <vector>

#include "ops/custom_op.h"  // IWYU pragma: export

namespace farhand {

// All that farhand-worker does, flags included. Call it first in main(), and
// return what it returns.
int WorkerMain(int argc, char** argv, const std::vector<CustomOp>& ops = {});

}  // namespace farhand

#endif  // FARHAND_TOOLS_WORKER_MAIN_H_
