#ifndef FARHAND_WORKER_TORCH_TORCH_HANDLER_H_
#define FARHAND_WORKER_TORCH_TORCH_HANDLER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "worker/context/session_context.h"
#include "worker/torch/engine_queue.h"
#include "worker/torch/engine_tasks.h"

namespace farhand::internal {

// Carries out one session's entries for PyTorch; see v1::TORCH_STORAGE and the
// kinds after it. It never looks inside an instruction. Consecutive entries
// become one task, so that each costs little more than a copy of its bytes. Use
// it on the session's strand.
class TorchHandler {
 public:
  explicit TorchHandler(SessionContext& session)
      : session_(session), queue_(session) {}

  absl::Status Declare(uint64_t op_id, uint64_t device, uint64_t bytes);
  void Instruct(std::string_view instruction, std::string_view data,
                uint64_t token);
  void Import(std::string_view instruction, HandlePtr tensor);
  absl::Status Export(std::string_view instruction, uint64_t op_id,
                      const absl::StatusOr<TensorSpec>& spec);

  // Call before any handle leaves the table. Frees it if it is a storage.
  void Releasing(HandleId id) {
    if (storages_ > 0) FreeIfStorage(id);
  }

  // Makes a task of the entries so far. Call at the end of a batch, and before
  // any other entry that makes a task, Import() and Export() included.
  void Submit();

  // Call once the session has let go of its recording. Submits a task that
  // lasts until the engine has sent the last spans of that recording.
  void CollectSpans() { SubmitRun(session_, queue_, {}); }

  void Close(const absl::Status& reason) { queue_.Close(reason); }

  // Adds the engine and its memory to a report on the session.
  void AddTo(v1::SessionReport& report) const;

 private:
  void FreeIfStorage(HandleId id);

  SessionContext& session_;
  EngineQueue queue_;
  EngineRun run_;
  // The place of every storage, which tells it from a tensor.
  const PlacePtr in_engine_ = std::make_shared<Place>();
  // What an entry gets that takes a storage for a tensor.
  const absl::Status not_a_tensor_ = absl::InvalidArgumentError(
      "the handle is of a PyTorch storage, which only PyTorch can use");
  int64_t storages_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TORCH_TORCH_HANDLER_H_
