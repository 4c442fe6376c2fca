// A tunnel carries a client's TCP connections to a worker over one stream of
// bytes: the standard input and output of ssh. Unlike `ssh -L`, that needs no
// second login, no port that is known ahead and no permission to forward.
//
// The stream holds frames. Each has a connection's number and a size, both as
// little-endian 32-bit integers, and then that many bytes. A size of -1 opens
// the connection, -2 closes it, -3 is the receipt for one frame of data, and 0
// is a heartbeat. Other negative sizes are skipped. As with handshake.h, none
// of this may change.

#ifndef FARHAND_WORKER_CACHE_SSH_TUNNEL_H_
#define FARHAND_WORKER_CACHE_SSH_TUNNEL_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "worker_cache/cluster/address.h"

namespace farhand::internal {

// Both functions block until the stream ends, and then return why. They make
// its descriptors non-blocking and leave them open, and they block SIGPIPE in
// the calling thread.

// Opens a port on loopback, tells `on_listening`, and carries each connection
// that it accepts. To end it, shut the socket `stream` down.
absl::Status RunClientEndOfTunnel(
    int stream, absl::Duration lease,
    absl::FunctionRef<void(const Address&)> on_listening);

// Joins each connection to `worker`. It also ends if the client has been silent
// for nearly the whole lease.
absl::Status RunWorkerEndOfTunnel(int input, int output, absl::Duration lease,
                                  const Address& worker);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_SSH_TUNNEL_H_
