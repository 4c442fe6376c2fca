#include <algorithm>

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

void AppendSession(const v1::SessionReport& session, std::string& text) {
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
  for (const std::string& tensor : session.largest())
    absl::StrAppend(&text, "    holds ", Escape(tensor), "\n");
  for (const std::string& wait : session.waits())
    absl::StrAppend(&text, "    ", Escape(wait), "\n");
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
}

}  // namespace

std::string FormatAsText(const std::vector<WorkerStatus>& workers) {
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
    for (const DeviceUse& device : DevicesOf(report)) {
      absl::StrAppendFormat(&text, "  %s: %s of %s in use\n", device.name,
                            FormatBytes(device.bytes_in_use),
                            FormatBytes(device.memory_limit));
    }
    for (const v1::SessionReport& session : worker.sessions)
      AppendSession(session, text);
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
