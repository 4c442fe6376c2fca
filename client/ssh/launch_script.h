#ifndef FARHAND_CLIENT_SSH_LAUNCH_SCRIPT_H_
#define FARHAND_CLIENT_SSH_LAUNCH_SCRIPT_H_

#include <string>

namespace farhand::internal {

// The script that `sh` reads from standard input on a host. It finds or
// installs a worker, and then becomes that. No text of a user's goes into it.
//
// It says these lines, each after kSshPrefix, and reads the replies:
//
//   hello     The login has worked.
//   digest    Reply with WorkerPackage::Digest(), on a line.
//   archive   Reply with the size of WorkerPackage::Archive() on a line, and
//             then with that archive.
//   settings  Reply with SshSettings::ToLine().
//
// On failure, it explains on standard error and exits.
std::string LaunchScript();

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SSH_LAUNCH_SCRIPT_H_
