#ifndef FARHAND_TOOLS_WORKER_PAIR_H_
#define FARHAND_TOOLS_WORKER_PAIR_H_

#include <string>
#include <utility>
#include <vector>

#include "client/daemon.h"
#include "client/farhand.h"
#include "tools/program.h"

namespace farhand::internal {

// A session with tasks 0 and 1, for commands that try workers out.
struct WorkerPair {
  // With no addresses, starts two workers with `flags`. With one, that worker
  // is both tasks, and sends to itself over the network.
  static absl::StatusOr<WorkerPair> Open(
      std::vector<std::string> addresses,
      const std::vector<std::string>& flags = {}) {
    std::vector<Daemon> daemons(addresses.empty() ? 2 : 0);
    for (Daemon& daemon : daemons) {
      FARHAND_ASSIGN_OR_RETURN(
          daemon, Daemon::StartWorker(SiblingProgram("farhand-worker"), flags));
      addresses.push_back(daemon.address);
    }
    if (addresses.size() == 1) addresses.push_back(addresses[0]);
    FARHAND_ASSIGN_OR_RETURN(const Session session, Connect(addresses));
    return WorkerPair{std::move(daemons), session};
  }

  std::vector<Daemon> daemons;
  Session session;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_WORKER_PAIR_H_
