// Opening, losing and closing a session's links. Call these outside any
// Transaction.

#ifndef FARHAND_CLIENT_STREAM_LINK_LIFECYCLE_H_
#define FARHAND_CLIENT_STREAM_LINK_LIFECYCLE_H_

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/stream/dispatcher.h"

namespace farhand::internal {

// Opens a link to each worker, and blocks until all have been welcomed. If one
// fails, they are all closed again.
absl::Status OpenLinks(Dispatcher& dispatcher,
                       absl::Span<const WorkerPtr> workers,
                       absl::Time deadline);

// Fails the link's tensors and all that waits on it with `error`, and tells its
// partners, so that they fail their transfers with it. Does not block.
void LoseLink(Dispatcher& dispatcher, const LinkPtr& link,
              const absl::Status& error);

// Loses the workers' links for good, and blocks for at most two seconds while
// the workers free the session's tensors.
void CloseLinks(Dispatcher& dispatcher, absl::Span<const WorkerPtr> workers,
                const absl::Status& reason);

// The same for every worker. No link can be opened afterwards.
void CloseAllLinks(Dispatcher& dispatcher);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_LINK_LIFECYCLE_H_
