#include "tests/worker_cache/fake_libc.h"

#include <dlfcn.h>
#include <netdb.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <map>

#include "absl/base/no_destructor.h"

namespace farhand::internal {
namespace {

struct FakeHost {
  std::vector<std::string> ips;
  std::shared_ptr<Completion> gate;
  int lookups = 0;
};

struct FakeHosts {
  Mutex mu;
  std::map<std::string, FakeHost> by_name ABSL_GUARDED_BY(mu);
};

absl::NoDestructor<FakeHosts> fake_hosts;
std::atomic<int> accept_error = 0;
std::atomic<int> failed_accepts = 0;

// Returns the addresses of `name`. A name that is not known stands for itself,
// as it may be an IP address.
std::vector<std::string> LookUpFakeHost(const std::string& name) {
  CheckMayWait();
  FakeHost host;
  {
    MutexLock lock(fake_hosts->mu);
    const auto found = fake_hosts->by_name.find(name);
    if (found == fake_hosts->by_name.end()) return {name};
    ++found->second.lookups;
    host = found->second;
  }
  if (host.gate != nullptr) host.gate->Wait().IgnoreError();
  return host.ips;
}

template <typename Function>
Function* RealFunction(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void SetHost(const std::string& name, std::vector<std::string> ips,
             std::shared_ptr<Completion> gate) {
  MutexLock lock(fake_hosts->mu);
  fake_hosts->by_name[name] = {std::move(ips), std::move(gate)};
}

int LookupsOf(const std::string& name) {
  MutexLock lock(fake_hosts->mu);
  return fake_hosts->by_name[name].lookups;
}

void FailAccepts(int error) {
  failed_accepts = 0;
  accept_error = error;
}

int FailedAccepts() { return failed_accepts; }

extern "C" int getaddrinfo(const char* name, const char* service,
                           const addrinfo* hints, addrinfo** result) {
  addrinfo numeric = hints != nullptr ? *hints : addrinfo{};
  numeric.ai_flags |= AI_NUMERICHOST;
  *result = nullptr;
  // glibc frees a list entry by entry, so lists can be joined.
  addrinfo** end = result;
  for (const std::string& ip : LookUpFakeHost(name)) {
    RealFunction<decltype(::getaddrinfo)>("getaddrinfo")(ip.c_str(), service,
                                                         &numeric, end);
    while (*end != nullptr) end = &(*end)->ai_next;
  }
  return *result != nullptr ? 0 : EAI_NONAME;
}

extern "C" int accept4(int socket, sockaddr* peer, socklen_t* size, int flags) {
  if (const int error = accept_error; error != 0) {
    ++failed_accepts;
    errno = error;
    return -1;
  }
  return RealFunction<decltype(::accept4)>("accept4")(socket, peer, size,
                                                      flags);
}

}  // namespace farhand::internal
