// The tasks that stand for work in a PyTorch engine. Each takes the next place
// in the queue, and finishes when the engine has got past it.

#ifndef FARHAND_WORKER_TORCH_ENGINE_TASKS_H_
#define FARHAND_WORKER_TORCH_ENGINE_TASKS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "worker/context/session_context.h"
#include "worker/torch/engine_queue.h"

namespace farhand::internal {

// Consecutive entries that need nothing from the rest of the worker.
struct EngineRun {
  std::string requests;
  Credit credit;
  uint64_t last_storage = 0;
  // If not 0, the client is answered with the last instruction's result.
  uint64_t token = 0;
};

void SubmitRun(SessionContext& session, EngineQueue& queue, EngineRun run);

// See v1::TORCH_IMPORT. If `tensor` fails, the instruction gets its error.
void SubmitImport(SessionContext& session, EngineQueue& queue,
                  std::string_view instruction, HandlePtr tensor);

// See v1::TORCH_EXPORT. `output` is pending, and in the session's table.
void SubmitExport(SessionContext& session, EngineQueue& queue,
                  std::string_view instruction, const HandlePtr& output,
                  MemoryPool& memory);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TORCH_ENGINE_TASKS_H_
