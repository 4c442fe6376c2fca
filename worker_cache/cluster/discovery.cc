#include "worker_cache/cluster/discovery.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "nlohmann/json.hpp"

namespace farhand::internal {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostHosts = 1 << 16;

std::string_view Variable(const char* name) {
  return absl::StripAsciiWhitespace(
      absl::NullSafeStringView(std::getenv(name)));
}

// Describes `value` for an error. An array or object is only named, because
// dump() would recurse as deep as the value is nested.
std::string Show(const Json& value) {
  return value.is_structured() ? absl::StrCat("an ", value.type_name())
                               : Quote(value.dump());
}

absl::StatusOr<Job> ParseJob(const std::string& name, const Json& tasks) {
  if (!tasks.is_structured())
    return Invalid("job ", Quote(name), " must be a list of addresses, not ",
                   Show(tasks));
  Job job = {name};
  // A list's keys are its indices.
  for (const auto& [key, address] : tasks.items()) {
    int id = 0;
    if (!absl::SimpleAtoi(key, &id))
      return Invalid("job ", Quote(name), ": bad task id ", Quote(key));
    if (!address.is_string())
      return Invalid("job ", Quote(name), ": expected HOST:PORT, not ",
                     Show(address));
    job.tasks.emplace(id, address.get<std::string>());
  }
  return job;
}

// TensorFlow passes the index through Python's int(), so "1" and 1.0 are 1.
absl::StatusOr<int> ParseTaskIndex(const Json& index) {
  if (index.is_null()) return 0;
  int parsed = -1;
  if (index.is_string()) {
    if (absl::SimpleAtoi(index.get<std::string>(), &parsed) && parsed >= 0)
      return parsed;
  } else if (index.is_number()) {
    const double number = index.get<double>();
    if (number >= 0 && number <= INT_MAX && number == std::floor(number))
      return static_cast<int>(number);
  }
  return Invalid("the task's \"index\" must be a whole number from 0, not ",
                 Show(index));
}

// "master" is TensorFlow's older name for the chief.
bool IsChief(std::string_view job) { return job == "chief" || job == "master"; }

// Whether the tasks of another job are clients too, and so have no worker.
bool IsFellowClient(std::string_view job, std::string_view own_job) {
  return job == "evaluator" ||
         (IsChief(job) && (own_job == "evaluator" || IsChief(own_job)));
}

// "01-03,7" gives 01, 02, 03 and 7.
absl::StatusOr<std::vector<std::string>> ExpandRanges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : absl::StrSplit(ranges, ',')) {
    const size_t dash = range.find('-');
    const std::string_view low =
        absl::StripAsciiWhitespace(range.substr(0, dash));
    uint32_t first = 0;
    uint32_t last = 0;
    if (!absl::SimpleAtoi(low, &first) ||
        !absl::SimpleAtoi(range.substr(dash + 1), &last) || last < first)
      return Invalid("bad range ", Quote(range));
    if (numbers.size() + (last - first) >= kMostHosts)
      return Invalid("it has over ", kMostHosts, " hosts");
    for (uint64_t number = first; number <= last; ++number)
      numbers.push_back(absl::StrFormat(
          "%0*d", static_cast<int>(std::min<size_t>(low.size(), 64)), number));
  }
  return numbers;
}

// Expands one entry of a host list, which may have several pairs of brackets.
absl::StatusOr<std::vector<std::string>> ExpandHost(std::string_view pattern) {
  constexpr size_t kLongestHost = 253;
  std::vector<std::string> hosts = {""};
  while (!pattern.empty()) {
    std::vector<std::string> parts = {
        std::string(pattern.substr(0, pattern.find('[')))};
    size_t used = parts[0].size();
    if (used == 0) {
      used = pattern.find(']') + 1;
      if (used == 0) return Invalid("a bracket is not closed");
      FARHAND_ASSIGN_OR_RETURN(parts,
                               ExpandRanges(pattern.substr(1, used - 2)));
    }
    pattern.remove_prefix(used);
    if (hosts.size() * parts.size() > kMostHosts)
      return Invalid("it has over ", kMostHosts, " hosts");
    if (hosts[0].size() + parts[0].size() > kLongestHost)
      return Invalid("it is too long");
    for (const std::string& start : std::exchange(hosts, {})) {
      for (const std::string& part : parts) hosts.push_back(start + part);
    }
  }
  return hosts;
}

absl::StatusOr<ClusterSpec> FromList(std::string_view list) {
  return ClusterSpec::FromAddresses(SplitAddressList(list));
}

absl::StatusOr<ClusterSpec> FromTfConfig(std::string_view json) {
  FARHAND_ASSIGN_OR_RETURN(const std::vector<Job> jobs, ParseTfConfig(json));
  return ClusterSpec::FromJobs(jobs);
}

absl::StatusOr<ClusterSpec> FromSlurm(std::string_view nodes) {
  FARHAND_ASSIGN_OR_RETURN(std::vector<std::string> hosts,
                           ExpandHostList(nodes));
  if (const std::string_view port = Variable("FARHAND_PORT"); !port.empty()) {
    if (!Address::Parse(absl::StrCat("host:", port)).ok())
      return Invalid("FARHAND_PORT is ", Quote(port), ", not a port");
    for (std::string& host : hosts) absl::StrAppend(&host, ":", port);
  }
  return ClusterSpec::FromAddresses(hosts);
}

}  // namespace

absl::StatusOr<std::vector<Job>> ParseTfConfig(std::string_view json) {
  Json config = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!config.is_object())
    return Invalid("expected a JSON object, not ", Quote(json));
  const Json& cluster = config["cluster"];
  if (!cluster.is_null() && !cluster.is_object())
    return Invalid("\"cluster\" must be an object, not ", Show(cluster));
  Json& self = config["task"];
  const std::string own_job =
      self.is_object() && self["type"].is_string()
          ? absl::AsciiStrToLower(self["type"].get<std::string>())
          : "";
  std::vector<Job> jobs;
  for (const auto& [name, tasks] : cluster.items()) {
    FARHAND_ASSIGN_OR_RETURN(Job job, ParseJob(name, tasks));
    // Job names ignore case here, as they do in a ClusterSpec.
    if (const std::string folded = absl::AsciiStrToLower(name);
        folded != own_job) {
      if (IsFellowClient(folded, own_job)) continue;
    } else if (own_job != "worker") {
      FARHAND_ASSIGN_OR_RETURN(const int index, ParseTaskIndex(self["index"]));
      job.tasks.erase(index);
    }
    jobs.insert(name == "worker" ? jobs.begin() : jobs.end(), std::move(job));
  }
  return jobs;
}

absl::StatusOr<std::vector<std::string>> ExpandHostList(std::string_view list) {
  std::vector<std::string> hosts;
  while (!list.empty()) {
    size_t end = 0;
    for (bool in_brackets = false;
         end < list.size() &&
         (in_brackets || (list[end] != ',' && !absl::ascii_isspace(list[end])));
         ++end)
      in_brackets = list[end] == '[' || (in_brackets && list[end] != ']');
    const std::string_view entry = list.substr(0, end);
    list.remove_prefix(std::min(end + 1, list.size()));
    if (entry.empty()) continue;
    const absl::StatusOr<std::vector<std::string>> expanded = ExpandHost(entry);
    if (!expanded.ok())
      return WithContext("bad entry " + Quote(entry), expanded.status());
    hosts.insert(hosts.end(), expanded->begin(), expanded->end());
    if (hosts.size() > kMostHosts)
      return Invalid("it has over ", kMostHosts, " hosts");
  }
  return hosts;
}

absl::StatusOr<Discovered> DiscoverCluster() {
  for (const auto& [name, parse] : {std::pair("FARHAND_WORKERS", FromList),
                                    std::pair("TF_CONFIG", FromTfConfig),
                                    std::pair("SLURM_JOB_NODELIST", FromSlurm),
                                    std::pair("SLURM_NODELIST", FromSlurm)}) {
    if (Variable(name).empty()) continue;
    absl::StatusOr<ClusterSpec> cluster = parse(Variable(name));
    if (!cluster.ok()) return WithContext(name, cluster.status());
    if (!cluster->tasks().empty()) return Discovered{name, *std::move(cluster)};
  }
  return absl::NotFoundError(
      "no workers were given (as by --workers), and none of FARHAND_WORKERS, "
      "TF_CONFIG and "
      "SLURM_JOB_NODELIST names any");
}

}  // namespace farhand::internal
