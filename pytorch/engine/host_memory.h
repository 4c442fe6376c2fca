// The engine's memory on the CPU.

#ifndef FARHAND_PYTORCH_ENGINE_HOST_MEMORY_H_
#define FARHAND_PYTORCH_ENGINE_HOST_MEMORY_H_

#include <cstdint>

#include "pytorch/engine/ledger.h"

namespace farhand::pytorch {

// From now on, all that PyTorch allocates on the CPU is charged to `ledger`, an
// op's temporary tensors included. The ledger must never be destroyed.
//
// Freed pages are kept for reuse. Otherwise each step of a training loop would
// fault its large tensors in again.
void ManageHostMemory(Ledger& ledger);

// Gives those pages back to the system, if there may be over `most_kept` bytes
// of them. Call between ops.
void TrimHostMemory(int64_t most_kept);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_HOST_MEMORY_H_
