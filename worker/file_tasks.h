// Tasks that read and write the data folder's files, on its threads and a piece
// at a time. Call these on the session's strand.

#ifndef FARHAND_WORKER_FILE_TASKS_H_
#define FARHAND_WORKER_FILE_TASKS_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "worker/question.h"
#include "worker/session_state.h"

namespace farhand::internal {

// Unless these fail, they answer the question.
absl::Status SubmitOpen(SessionState& session,
                        std::shared_ptr<Question> question);
absl::Status SubmitStat(SessionState& session,
                        std::shared_ptr<Question> question);
absl::Status SubmitSave(SessionState& session,
                        std::shared_ptr<Question> question,
                        Task::Inputs tensors);

// Adds a handle for a tensor of the file that `opened` has.
absl::Status SubmitLoad(SessionState& session, uint64_t op_id,
                        const Question& opened, size_t index, uint32_t device);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_FILE_TASKS_H_
