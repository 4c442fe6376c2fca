#ifndef FARHAND_CLIENT_PROFILE_H_
#define FARHAND_CLIENT_PROFILE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/session.h"

namespace farhand {

// Records the ops, transfers and waits of one session, from all threads, and
// writes them as a Chrome trace, which Perfetto opens.
//
//   FARHAND_ASSIGN_OR_RETURN(Profile profile, Profile::Start(session,
//   "t.json"));
//   ...
//   FARHAND_ASSIGN_OR_RETURN(std::string summary, profile.Stop());
//
// It keeps its session open, as a tensor does. Thread-compatible.
class Profile {
 public:
  // Creates or empties the file at `path`, on this host. Fails if it cannot, or
  // if the session has a profile already.
  static absl::StatusOr<Profile> Start(const Session& session,
                                       const std::string& path);

  Profile(Profile&&) noexcept;
  Profile& operator=(Profile&&) noexcept;
  // If Stop() has not been called, this does so, with a timeout of two seconds.
  // So an early return still writes the trace.
  ~Profile();

  // Waits up to `timeout` for the work that was issued since Start(), writes
  // the trace, and returns a summary for people to read. The summary names any
  // worker whose events are missing, which is no error. Fails if the file
  // cannot be written, or on a second call.
  absl::StatusOr<std::string> Stop(
      absl::Duration timeout = absl::InfiniteDuration());

 private:
  class Running;

  explicit Profile(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace farhand

#endif  // FARHAND_CLIENT_PROFILE_H_
