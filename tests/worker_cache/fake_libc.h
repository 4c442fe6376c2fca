// Replaces getaddrinfo() and accept4() in the program that links it. Its host
// names are like those of mDNS or LDAP: only getaddrinfo() knows them.

#ifndef FARHAND_TESTS_WORKER_CACHE_FAKE_LIBC_H_
#define FARHAND_TESTS_WORKER_CACHE_FAKE_LIBC_H_

#include <memory>
#include <string>
#include <vector>

#include "base/future.h"

namespace farhand::internal {

// Makes `name` resolve to `ips`, in order. Other names do not resolve. If there
// is a `gate`, lookups of the name block until it has finished.
void SetHost(const std::string& name, std::vector<std::string> ips,
             std::shared_ptr<Completion> gate = nullptr);

// How many lookups of `name` have begun since SetHost().
int LookupsOf(const std::string& name);

// Makes accept4() fail with `error`, or work again if that is 0.
void FailAccepts(int error);

// How many calls have failed since FailAccepts().
int FailedAccepts();

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_WORKER_CACHE_FAKE_LIBC_H_
