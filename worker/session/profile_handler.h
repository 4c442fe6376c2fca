#ifndef FARHAND_WORKER_SESSION_PROFILE_HANDLER_H_
#define FARHAND_WORKER_SESSION_PROFILE_HANDLER_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "worker/context/session_context.h"
#include "worker/torch/torch_handler.h"

namespace farhand::internal {

// Carries out one session's PROFILE entries; see v1::ProfileStep. Use it on the
// session's strand.
class ProfileHandler {
 public:
  // Begins a recording if the session's hello asks for one.
  ProfileHandler(SessionContext& session, TorchHandler& torch);

  // An error means that the entry must be rejected.
  absl::Status Apply(uint64_t token, uint64_t step);

 private:
  void Begin();
  void Discard();
  // Keeps later entries out of the recording.
  void Detach();

  SessionContext& session_;
  TorchHandler& torch_;
  // Unlike the session's, this reference lasts until PROFILE_DISCARD.
  std::shared_ptr<Recording> recording_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_PROFILE_HANDLER_H_
