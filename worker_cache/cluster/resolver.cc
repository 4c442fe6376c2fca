#include "worker_cache/cluster/resolver.h"

#include <netdb.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "base/errors.h"
#include "base/mutex.h"
#include "worker_cache/cluster/slurm_nodes.h"

namespace farhand::internal {
namespace {

absl::Status CannotResolve(const std::string& host, std::string_view reason) {
  return absl::UnavailableError(
      absl::StrCat("cannot resolve ", Quote(host), ": ", reason));
}

absl::StatusOr<std::vector<IpAddress>> ResolveHostOrSlurmNode(
    const std::string& host) {
  absl::StatusOr<std::vector<IpAddress>> ips = ResolveHost(host);
  if (ips.ok()) return ips;
  const std::optional<std::string> node_addr = SlurmNodeAddr(host);
  if (!node_addr.has_value() || *node_addr == host) return ips;
  ips = ResolveHost(*node_addr);
  if (ips.ok()) return ips;
  return WithContext("the NodeAddr of " + Quote(host), ips.status());
}

// Runs lookups on threads that exist only while there is work. Thread-safe.
class LookupThreads {
 public:
  std::shared_ptr<HostLookup> Start(const std::string& host)
      ABSL_LOCKS_EXCLUDED(mu_) {
    // Enough that a few lookups that hang do not hold up the others.
    constexpr int kMostThreads = 64;
    auto lookup = std::make_shared<HostLookup>();
    int error = 0;
    {
      MutexLock lock(mu_);
      if (const auto same = unfinished_.find(host); same != unfinished_.end())
        return same->second;
      if (threads_ < kMostThreads) error = AddThread();
      if (error == 0) {
        unfinished_.emplace(host, lookup);
        waiting_.push_back(host);
        return lookup;
      }
    }
    lookup->Resolve(CannotResolve(
        host, absl::StrCat("cannot start a thread: ", std::strerror(error))));
    return lookup;
  }

 private:
  // Returns 0 or an errno, where std::thread would throw.
  int AddThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    pthread_t thread = {};
    const int error = pthread_create(
        &thread, nullptr,
        [](void* self) -> void* {
          pthread_setname_np(pthread_self(), "farhand-lookup");
          static_cast<LookupThreads*>(self)->Work();
          return nullptr;
        },
        this);
    if (error != 0) return error;
    pthread_detach(thread);
    ++threads_;
    return 0;
  }

  void Work() ABSL_LOCKS_EXCLUDED(mu_) {
    while (const std::optional<std::string> host = TakeHostOrRetire()) {
      absl::StatusOr<std::vector<IpAddress>> ips =
          ResolveHostOrSlurmNode(*host);
      std::shared_ptr<HostLookup> lookup;
      {
        MutexLock lock(mu_);
        lookup = std::move(unfinished_.extract(*host).mapped());
      }
      lookup->Resolve(std::move(ips));
    }
  }

  std::optional<std::string> TakeHostOrRetire() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    if (waiting_.empty()) {
      --threads_;
      return std::nullopt;
    }
    std::string host = std::move(waiting_.front());
    waiting_.pop_front();
    return host;
  }

  Mutex mu_;
  absl::flat_hash_map<std::string, std::shared_ptr<HostLookup>> unfinished_
      ABSL_GUARDED_BY(mu_);
  // The unfinished hosts that no thread has taken yet.
  std::deque<std::string> waiting_ ABSL_GUARDED_BY(mu_);
  int threads_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace

absl::StatusOr<std::vector<IpAddress>> ResolveHost(const std::string& host) {
  CheckMayWait();
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found)) {
    return CannotResolve(
        host, error == EAI_SYSTEM ? std::strerror(errno) : gai_strerror(error));
  }
  std::vector<IpAddress> ips;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text = {};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(),
                    nullptr, 0, NI_NUMERICHOST) != 0)
      continue;
    const IpAddress ip = {text.data()};
    if (std::ranges::count(ips, ip) == 0) ips.push_back(ip);
  }
  freeaddrinfo(found);
  if (ips.empty()) return CannotResolve(host, "it has no IP address");
  return ips;
}

std::shared_ptr<HostLookup> StartHostLookup(const std::string& host) {
  static absl::NoDestructor<LookupThreads> threads;
  return threads->Start(host);
}

}  // namespace farhand::internal
