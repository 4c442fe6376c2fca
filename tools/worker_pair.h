#ifndef FARHAND_TOOLS_WORKER_PAIR_H_
#define FARHAND_TOOLS_WORKER_PAIR_H_

#include <string>
#include <utility>
#include <vector>

#include "client/daemon/daemon.h"
#include "client/farhand.h"
#include "tools/program.h"

namespace farhand::internal {

// A session with tasks 0 and 1, for commands that try workers out.
struct WorkerPair {
  // With one address, that worker is both tasks, and sends to itself over the
  // network.
  static absl::StatusOr<WorkerPair> Open(std::vector<std::string> addresses,
                                         const ConnectOptions& options) {
    if (addresses.size() == 1) addresses.push_back(addresses[0]);
    FARHAND_ASSIGN_OR_RETURN(const Session session,
                             Connect(addresses, options));
    return WorkerPair{{}, options, session};
  }

  static absl::StatusOr<WorkerPair> Start(
      const std::vector<std::string>& flags = {},
      const ConnectOptions& options = WithoutCredentials()) {
    std::vector<Daemon> daemons(2);
    for (Daemon& daemon : daemons) {
      FARHAND_ASSIGN_OR_RETURN(
          daemon, Daemon::StartWorker(SiblingProgram("farhand-worker"), flags));
    }
    FARHAND_ASSIGN_OR_RETURN(WorkerPair pair,
                             Open(AddressesOf(daemons), options));
    pair.daemons = std::move(daemons);
    return pair;
  }

  std::vector<Daemon> daemons;
  ConnectOptions options;
  Session session;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_WORKER_PAIR_H_
