#ifndef FARHAND_TESTS_SUPPORT_TRACES_H_
#define FARHAND_TESTS_SUPPORT_TRACES_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace farhand::internal {

// A complete event of a Chrome trace. Its times are in nanoseconds.
struct ReadEvent {
  std::string process;  // Without its address.
  std::string name;
  int64_t start = 0;
  int64_t end = 0;
  int64_t bytes = 0;
  std::string detail;  // Its device, path or source line.
  bool failed = false;
};

// Parses the file. Fails the test if two events of a thread overlap.
class ReadTrace {
 public:
  explicit ReadTrace(const std::string& path);

  const std::vector<std::string>& processes() const { return processes_; }
  // In the order of their starts.
  std::vector<ReadEvent> All(const std::string& name) const;
  // Fails the test unless there is exactly one.
  ReadEvent Only(const std::string& name) const;

 private:
  std::vector<std::string> processes_;
  std::map<std::string, std::vector<ReadEvent>> by_name_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_TRACES_H_
