#ifndef FARHAND_CLIENT_TRACE_WORKER_TRACE_H_
#define FARHAND_CLIENT_TRACE_WORKER_TRACE_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "client/trace/trace.h"
#include "proto/worker.pb.h"

namespace farhand::internal {

// Turns a worker's answers to PROFILE_TAKE into the events of its process.
// Nothing in them is trusted. Thread-compatible.
class WorkerTraceReader {
 public:
  // `process` has the worker's name. `devices` has a name such as "GPU:0" for
  // each of its devices.
  WorkerTraceReader(TraceProcess& process, std::vector<std::string> devices)
      : process_(process), devices_(std::move(devices)) {}

  // Returns whether there is more to take.
  bool Add(const v1::Trace& part);
  // Call after the last part.
  void Finish();

 private:
  struct GpuView {
    size_t event;    // Its index in the process.
    uint64_t input;  // See v1::Trace::Event::view_of.
  };

  void AddEvent(const v1::Trace::Event& recorded);

  TraceProcess& process_;
  const std::vector<std::string> devices_;
  std::vector<std::string> names_;
  std::vector<GpuView> gpu_views_;
  size_t events_seen_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_WORKER_TRACE_H_
