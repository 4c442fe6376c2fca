#include "worker_cache/cluster/slurm_nodes.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/future.h"
#include "base/mutex.h"

namespace farhand::internal {
namespace {

// From a node's name, in lower case, to its NodeAddr.
using NodeAddrs = std::map<std::string, std::string>;

// Returns what scontrol prints about `nodes`, which is nothing if it cannot
// run. Unlike fork(), posix_spawn() runs none of the host program's fork
// handlers.
std::string ShowNodes(const std::string& nodes) {
  std::array<int, 2> pipe_ends = {};
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) return "";
  const auto [read_end, write_end] = pipe_ends;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, write_end, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
                                   O_WRONLY, 0);
  const std::array<const char*, 6> argv = {"scontrol", "--oneliner",  "show",
                                           "node",     nodes.c_str(), nullptr};
  pid_t child = 0;
  const bool started =
      posix_spawnp(&child, argv[0], &actions, nullptr,
                   const_cast<char**>(argv.data()), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(write_end);

  std::string output;
  std::array<char, 4096> buffer = {};
  while (started) {
    const ssize_t size =
        TEMP_FAILURE_RETRY(read(read_end, buffer.data(), buffer.size()));
    if (size <= 0) break;
    output.append(buffer.data(), size);
  }
  close(read_end);
  if (started) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return output;
}

// Each line is "NodeName=gpu1 ... NodeAddr=10.0.0.1 ...". Free text comes
// later on the line, so the first NodeAddr is the real one.
NodeAddrs ParseNodes(std::string_view output) {
  NodeAddrs nodes;
  for (std::string_view line : absl::StrSplit(output, '\n')) {
    if (!absl::ConsumePrefix(&line, "NodeName=")) continue;
    const std::vector<std::string_view> words = absl::StrSplit(line, ' ');
    for (std::string_view word : words) {
      if (absl::ConsumePrefix(&word, "NodeAddr="))
        nodes.emplace(absl::AsciiStrToLower(words.front()), word);
    }
  }
  return nodes;
}

// Slurm's manual asks programs not to call its controller in a loop, so one
// answer serves all nodes and all retries for a while. Thread-safe.
class NodeAddrCache {
 public:
  NodeAddrs Get(const std::string& nodes) ABSL_LOCKS_EXCLUDED(mu_) {
    constexpr absl::Duration kLifetime = absl::Seconds(10);
    std::shared_ptr<Future<NodeAddrs>> answer;
    bool must_ask = false;
    {
      MutexLock lock(mu_);
      must_ask = answer_ == nullptr || nodes != nodes_ ||
                 (answer_->resolved() && absl::Now() > asked_at_ + kLifetime);
      if (must_ask) {
        answer_ = std::make_shared<Future<NodeAddrs>>();
        nodes_ = nodes;
        asked_at_ = absl::Now();
      }
      answer = answer_;
    }
    if (must_ask) answer->Resolve(ParseNodes(ShowNodes(nodes)));
    return answer->Wait().ok() ? *answer->result() : NodeAddrs();
  }

 private:
  Mutex mu_;
  std::string nodes_ ABSL_GUARDED_BY(mu_);
  absl::Time asked_at_ ABSL_GUARDED_BY(mu_);
  std::shared_ptr<Future<NodeAddrs>> answer_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

std::optional<std::string> SlurmNodeAddr(const std::string& node) {
  static absl::NoDestructor<NodeAddrCache> cache;
  for (const char* variable : {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}) {
    const std::string list(absl::StripAsciiWhitespace(
        absl::NullSafeStringView(std::getenv(variable))));
    if (list.empty()) continue;
    const NodeAddrs nodes = cache->Get(list);
    const auto found = nodes.find(node);
    return found == nodes.end() ? std::nullopt : std::optional(found->second);
  }
  return std::nullopt;
}

}  // namespace farhand::internal
