// Tasks that read and write the data folder's files, on its threads and a piece
// at a time. Call these on the session's strand.

#ifndef FARHAND_WORKER_QUESTIONS_FILE_TASKS_H_
#define FARHAND_WORKER_QUESTIONS_FILE_TASKS_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "worker/context/session_context.h"
#include "worker/questions/open_question.h"

namespace farhand::internal {

// Unless these fail, they answer the question.
absl::Status SubmitOpen(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question);
absl::Status SubmitStat(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question);
absl::Status SubmitSave(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question,
                        Task::Inputs tensors);

// Adds a handle for a tensor of the file that `opened` has.
absl::Status SubmitLoad(SessionContext& session, uint64_t op_id,
                        const OpenQuestion& opened, size_t index,
                        uint32_t device);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_QUESTIONS_FILE_TASKS_H_
