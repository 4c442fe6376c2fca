#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "proto/protocol.h"
#include "tools/status/status.h"

namespace farhand::internal {
namespace {

using google::protobuf::Value;

struct DeviceUse {
  std::string name;
  int64_t bytes_in_use;
  int64_t memory_limit;
};

std::vector<DeviceUse> DevicesOf(const v1::WorkerReport& report) {
  std::vector<DeviceUse> devices;
  for (int id = 0; id < std::min(report.description().devices_size(),
                                 report.bytes_in_use_size());
       ++id) {
    const v1::DeviceInfo& device = report.description().devices(id);
    devices.push_back(
        {absl::StrCat(Escape(device.type()), ":", device.ordinal()),
         static_cast<int64_t>(report.bytes_in_use(id)),
         static_cast<int64_t>(device.memory_limit())});
  }
  return devices;
}

std::string Count(uint64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// Empty if all is well.
std::string TroubleOf(const WorkerStatus& worker) {
  return Escape(worker.error.ok() ? worker.report.gpu_fault().message()
                                  : worker.error.message());
}

std::string DeviceOf(const v1::NameReport& name,
                     const std::vector<DeviceUse>& devices) {
  return name.device() < devices.size() ? devices[name.device()].name : "?";
}

void AppendRates(const WorkerRates& rates, std::string& text) {
  const auto speed = [](double bytes) {
    return FormatBytes(static_cast<int64_t>(std::min(bytes, 0x1p62))) + "/s";
  };
  absl::StrAppendFormat(
      &text, "  %.0f ops/s; clients %s in, %s out; peers %s in, %s out\n",
      rates.ops, speed(rates.bytes_from_clients), speed(rates.bytes_to_clients),
      speed(rates.bytes_from_peers), speed(rates.bytes_to_peers));
}

void AppendNames(const v1::WorkerReport& report, int longest_list,
                 std::string& text) {
  if (report.names() == 0) return;
  absl::StrAppend(&text, "  published: ", Count(report.names(), "name"));
  if (report.largest_names().empty()) {
    text += ", whose sizes this worker is too old to give\n";
    return;
  }
  const int shown = std::min(report.largest_names_size(), longest_list);
  absl::StrAppend(&text, ", ",
                  FormatBytes(static_cast<int64_t>(report.names_bytes())));
  if (shown > 0 && std::cmp_less(shown, report.names()))
    absl::StrAppend(&text, "; the ", shown, " largest");
  text.push_back('\n');
  const std::vector<DeviceUse> devices = DevicesOf(report);
  for (int i = 0; i < shown; ++i) {
    const v1::NameReport& name = report.largest_names(i);
    absl::StrAppendFormat(&text, "    %10s on %s  %s\n",
                          FormatBytes(static_cast<int64_t>(name.bytes())),
                          DeviceOf(name, devices), Escape(name.name()));
  }
}

void AppendSession(const v1::SessionReport& session, int longest_list,
                   std::string& text) {
  absl::StrAppendFormat(&text, "  session %d, %s: %s, %s", session.number(),
                        Escape(session.client()),
                        Count(session.handles(), "handle"),
                        FormatBytes(static_cast<int64_t>(session.bytes())));
  if (session.unfinished() > 0)
    absl::StrAppend(&text, ", ", session.unfinished(), " unfinished");
  if (!session.connected()) {
    absl::StrAppend(
        &text, ", disconnected for about ",
        absl::FormatDuration(absl::Milliseconds(session.silent_ms())));
  }
  text.push_back('\n');
  for (int i = 0; i < std::min(session.largest_size(), longest_list); ++i)
    absl::StrAppend(&text, "    holds ", Escape(session.largest(i)), "\n");
  for (int i = 0; i < std::min(session.waits_size(), longest_list); ++i)
    absl::StrAppend(&text, "    ", Escape(session.waits(i)), "\n");
}

Value& Field(Value& object, const char* name) {
  return (*object.mutable_struct_value()->mutable_fields())[name];
}

template <typename Number>
void SetNumber(Value& object, const char* name, Number number) {
  Field(object, name).set_number_value(static_cast<double>(number));
}

// A list of `items`, each written into its element by `write`.
template <typename Items, typename Write>
void SetList(Value& list, const Items& items, Write write) {
  auto& values = *list.mutable_list_value();
  for (const auto& item : items) write(item, *values.add_values());
}

void WriteText(std::string_view text, Value& json) {
  json.set_string_value(Escape(text));
}

void WriteDevice(const DeviceUse& device, Value& json) {
  WriteText(device.name, Field(json, "name"));
  SetNumber(json, "bytes_in_use", device.bytes_in_use);
  SetNumber(json, "memory_limit", device.memory_limit);
}

void WriteSession(const v1::SessionReport& session, Value& json) {
  SetNumber(json, "number", session.number());
  WriteText(session.client(), Field(json, "client"));
  Field(json, "connected").set_bool_value(session.connected());
  SetNumber(json, "handles", session.handles());
  SetNumber(json, "bytes", session.bytes());
  SetNumber(json, "unfinished", session.unfinished());
  SetList(Field(json, "largest"), session.largest(), WriteText);
  SetList(Field(json, "waits"), session.waits(), WriteText);
}

void WriteNames(const v1::WorkerReport& report, Value& json) {
  // An older worker gives only the count.
  if (report.names() > 0 && report.largest_names().empty()) return;
  SetNumber(json, "names_bytes", report.names_bytes());
  const std::vector<DeviceUse> devices = DevicesOf(report);
  SetList(Field(json, "largest_names"), report.largest_names(),
          [&](const v1::NameReport& name, Value& entry) {
            WriteText(name.name(), Field(entry, "name"));
            WriteText(DeviceOf(name, devices), Field(entry, "device"));
            SetNumber(entry, "bytes", name.bytes());
          });
}

void WriteRates(const WorkerRates& rates, Value& json) {
  SetNumber(json, "ops", rates.ops);
  SetNumber(json, "bytes_from_clients", rates.bytes_from_clients);
  SetNumber(json, "bytes_to_clients", rates.bytes_to_clients);
  SetNumber(json, "bytes_from_peers", rates.bytes_from_peers);
  SetNumber(json, "bytes_to_peers", rates.bytes_to_peers);
}

void WriteWorker(const WorkerStatus& worker, Value& json) {
  WriteText(worker.address, Field(json, "address"));
  if (const std::string trouble = TroubleOf(worker); !trouble.empty())
    WriteText(trouble, Field(json, "error"));
  if (!worker.error.ok()) return;
  WriteText(worker.report.description().release(), Field(json, "release"));
  SetNumber(json, "handles", worker.report.stats().handles());
  SetNumber(json, "names", worker.report.names());
  SetNumber(json, "ops_executed", worker.report.stats().ops_executed());
  SetList(Field(json, "devices"), DevicesOf(worker.report), WriteDevice);
  SetList(Field(json, "sessions"), worker.sessions, WriteSession);
  WriteNames(worker.report, json);
  if (worker.rates.has_value())
    WriteRates(*worker.rates, Field(json, "per_second"));
}

}  // namespace

std::string FormatAsText(const std::vector<WorkerStatus>& workers,
                         int longest_list) {
  std::string text;
  for (const WorkerStatus& worker : workers) {
    if (!worker.error.ok()) {
      absl::StrAppend(&text, worker.address, "  DOWN  ", TroubleOf(worker),
                      "\n");
      continue;
    }
    const v1::WorkerReport& report = worker.report;
    absl::StrAppendFormat(
        &text, "%s  %s  Farhand %s, %s, %s, %s, %s executed\n", worker.address,
        report.has_gpu_fault() ? "FAULT" : "up",
        Escape(report.description().release()),
        Count(report.sessions(), "session"),
        Count(report.stats().handles(), "handle"),
        Count(report.names(), "name"),
        Count(report.stats().ops_executed(), "op"));
    if (report.has_gpu_fault())
      absl::StrAppend(&text, "  ", TroubleOf(worker), "\n");
    if (worker.rates.has_value()) AppendRates(*worker.rates, text);
    for (const DeviceUse& device : DevicesOf(report)) {
      absl::StrAppendFormat(&text, "  %s: %s of %s in use\n", device.name,
                            FormatBytes(device.bytes_in_use),
                            FormatBytes(device.memory_limit));
    }
    for (const v1::SessionReport& session : worker.sessions)
      AppendSession(session, longest_list, text);
    AppendNames(report, longest_list, text);
  }
  return text;
}

absl::StatusOr<std::string> FormatAsJson(
    const std::vector<WorkerStatus>& workers) {
  Value json;
  SetList(json, workers, WriteWorker);
  std::string text;
  FARHAND_RETURN_IF_ERROR(
      google::protobuf::util::MessageToJsonString(json, &text));
  return text + "\n";
}

}  // namespace farhand::internal
