#ifndef FARHAND_WORKER_CACHE_JOB_H_
#define FARHAND_WORKER_CACHE_JOB_H_

#include <map>
#include <string>

namespace farhand {

// A named group of workers: {"ps", {{0, "host1:7070"}, {3, "[::1]:7070"}}}.
struct Job {
  std::string name;
  // Task id to address. The ids may have gaps.
  std::map<int, std::string> tasks;
};

}  // namespace farhand

#endif  // FARHAND_WORKER_CACHE_JOB_H_
