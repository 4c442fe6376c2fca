#include "tests/support/traces.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "gtest/gtest.h"
#include "nlohmann/json.hpp"

namespace farhand::internal {

ReadTrace::ReadTrace(const std::string& path) {
  const nlohmann::json trace = nlohmann::json::parse(std::ifstream(path));
  std::map<int, std::string> names;  // By pid.
  std::map<int, int64_t> last_ends;  // By tid.
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    const nlohmann::json& args = event.at("args");
    if (event.at("name") == "process_name") {
      const auto label = args.at("name").get<std::string>();
      names[event.at("pid").get<int>()] =
          processes_.emplace_back(label.substr(0, label.find(' ')));
    }
    if (event.at("ph") != "X") continue;
    const int64_t start = std::llround(event.at("ts").get<double>() * 1000);
    const ReadEvent read = {
        .process = names.at(event.at("pid").get<int>()),
        .name = event.at("name").get<std::string>(),
        .start = start,
        .end = start + static_cast<int64_t>(
                           std::llround(event.at("dur").get<double>() * 1000)),
        .bytes = args.value("bytes", int64_t{0}),
        .detail = args.value("device", "") + args.value("path", "") +
                  args.value("source", ""),
        .failed = args.value("failed", false)};
    int64_t& last_end = last_ends[event.at("tid").get<int>()];
    EXPECT_LE(last_end, read.start) << event;
    last_end = read.end;
    by_name_[read.name].push_back(read);
  }
  for (auto& [name, events] : by_name_)
    std::ranges::stable_sort(events, {}, &ReadEvent::start);
}

std::vector<ReadEvent> ReadTrace::All(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : std::vector<ReadEvent>();
}

ReadEvent ReadTrace::Only(const std::string& name) const {
  const std::vector<ReadEvent> events = All(name);
  EXPECT_EQ(events.size(), 1) << name;
  return events.empty() ? ReadEvent() : events.front();
}

}  // namespace farhand::internal
