// Tasks that read and write files in the worker's DataFolder. They work on the
// folder's threads, a piece of a tensor at a time. Call these functions on the
// session's strand.

#ifndef FARHAND_WORKER_QUESTIONS_FILE_TASKS_H_
#define FARHAND_WORKER_QUESTIONS_FILE_TASKS_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "tensor/stored_rows.h"
#include "worker/context/session_context.h"
#include "worker/questions/open_question.h"

namespace farhand::internal {

// Each submits a task that will answer an `open`, `stat` or `save` question. If
// one returns an error instead, the caller must send that as the answer.
absl::Status SubmitOpen(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question);
absl::Status SubmitStat(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question);
absl::Status SubmitSave(SessionContext& session,
                        std::shared_ptr<OpenQuestion> question,
                        Task::Inputs tensors);

// Carries out an ATTACH entry for a file. Adds a handle to the table, and
// submits a task that reads tensor `index` of `opened`, or only its `rows`.
absl::Status SubmitLoad(SessionContext& session, uint64_t op_id,
                        const OpenQuestion& opened, size_t index,
                        uint32_t device, std::optional<RowChoice> rows);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_QUESTIONS_FILE_TASKS_H_
