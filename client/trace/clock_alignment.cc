#include "client/trace/clock_alignment.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace farhand::internal {
namespace {

// NTP slews a clock by at most 500 parts in a million. A larger difference of
// rates is an error of the samples, as in a short profile.
constexpr double kLargestDrift = 1e-3;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// A worker's reading is the client's time `reading * rate + offset`.
struct ClockFit {
  double Scaled(int64_t reading) const {
    return static_cast<double>(reading) * rate;
  }

  double rate = 1;
  double lowest_offset = -kUnbounded;
  double highest_offset = kUnbounded;
};

double RateOf(const TraceProcess& worker) {
  if (worker.first_samples.empty() || worker.last_samples.empty()) return 1;
  const auto quickest = [](const std::vector<ClockSample>& samples) {
    return std::ranges::min(samples, {}, [](const ClockSample& sample) {
      return sample.round_trip.duration();
    });
  };
  const ClockSample first = quickest(worker.first_samples);
  const ClockSample last = quickest(worker.last_samples);
  if (last.reading <= first.reading) return 1;
  const auto twice_elapsed =
      static_cast<double>(last.round_trip.start + last.round_trip.end -
                          first.round_trip.start - first.round_trip.end);
  return std::clamp(
      twice_elapsed / 2 / static_cast<double>(last.reading - first.reading),
      1 - kLargestDrift, 1 + kLargestDrift);
}

ClockFit FitToSamples(const TraceProcess& worker) {
  if (worker.first_samples.empty() && worker.last_samples.empty())
    return {.lowest_offset = 0, .highest_offset = 0};
  ClockFit fit = {.rate = RateOf(worker)};
  for (const auto* samples : {&worker.first_samples, &worker.last_samples}) {
    for (const auto& [round_trip, reading] : *samples) {
      fit.lowest_offset =
          std::max(fit.lowest_offset,
                   static_cast<double>(round_trip.start) - fit.Scaled(reading));
      fit.highest_offset =
          std::min(fit.highest_offset,
                   static_cast<double>(round_trip.end) - fit.Scaled(reading));
    }
  }
  return fit;
}

struct SendEvent {
  size_t process;
  size_t index;  // In that process's events.
};
using Sends = absl::flat_hash_map<uint64_t, SendEvent>;  // By id.

Sends FindSends(const Trace& trace) {
  Sends sends;
  for (size_t process = 0; process < trace.processes.size(); ++process) {
    const std::vector<TraceEvent>& events = trace.processes[process].events;
    for (size_t i = 0; i < events.size(); ++i) {
      if (events[i].kind == TraceEvent::Kind::kSend)
        sends[events[i].id] = {process, i};
    }
  }
  return sends;
}

// The send that `event` has received, or null.
const SendEvent* SendOf(const TraceEvent& event, const Sends& sends) {
  if (event.kind != TraceEvent::Kind::kReceive || event.failed) return nullptr;
  const auto found = sends.find(event.id);
  return found == sends.end() ? nullptr : &found->second;
}

void NarrowByTransfers(const Trace& trace, const Sends& sends,
                       std::vector<ClockFit>& fits) {
  // For a sender and a receiver: the least by which the receiver's offset must
  // exceed the sender's.
  absl::flat_hash_map<std::pair<size_t, size_t>, double> leads;
  for (size_t to = 0; to < fits.size(); ++to) {
    for (const TraceEvent& event : trace.processes[to].events) {
      const SendEvent* const send = SendOf(event, sends);
      if (send == nullptr) continue;
      const int64_t sent =
          trace.processes[send->process].events[send->index].span.start;
      double& lead =
          leads.try_emplace({send->process, to}, -kUnbounded).first->second;
      lead = std::max(lead, fits[send->process].Scaled(sent) -
                                fits[to].Scaled(event.span.start));
    }
  }
  // As in Bellman-Ford, a bound passes through every worker in so many rounds.
  for (size_t round = 0; round < fits.size(); ++round) {
    for (const auto& [ends, lead] : leads) {
      ClockFit& from = fits[ends.first];
      ClockFit& to = fits[ends.second];
      to.lowest_offset = std::max(to.lowest_offset, from.lowest_offset + lead);
      from.highest_offset =
          std::min(from.highest_offset, to.highest_offset - lead);
    }
  }
}

void MoveToClientsClock(const ClockFit& fit, TraceProcess& process) {
  const double offset = (fit.lowest_offset + fit.highest_offset) / 2;
  for (TraceEvent& event : process.events) {
    for (int64_t* const time : {&event.span.start, &event.span.end}) {
      *time = std::llround(std::clamp(fit.Scaled(*time) + offset, 0.0,
                                      static_cast<double>(kLatestTraceTime)));
    }
  }
}

// Replays the processes side by side. Each stops at a receive until the send
// has got its final time.
void DelayEarlyReceives(Trace& trace, const Sends& sends) {
  std::vector<size_t> next(trace.processes.size());
  std::vector<int64_t> delays(trace.processes.size());
  // Only false reports can make all processes wait for each other. The rest of
  // their events then stay as they are.
  for (bool progress = true; std::exchange(progress, false);) {
    for (size_t process = 0; process < next.size(); ++process) {
      std::vector<TraceEvent>& events = trace.processes[process].events;
      int64_t& delay = delays[process];
      for (; next[process] < events.size(); ++next[process]) {
        TraceEvent& event = events[next[process]];
        if (const SendEvent* const send = SendOf(event, sends)) {
          if (next[send->process] <= send->index) break;
          const int64_t sent =
              trace.processes[send->process].events[send->index].span.start;
          delay = std::max(delay, sent - event.span.start);
        }
        event.span = {std::min(event.span.start + delay, kLatestTraceTime),
                      std::min(event.span.end + delay, kLatestTraceTime)};
        progress = true;
      }
    }
  }
}

// A sender learns of the end only from the receiver's answer. By then, an op
// may already be using the data.
void EndSendsWithReceives(Trace& trace, const Sends& sends) {
  for (const TraceProcess& receiver : trace.processes) {
    for (const TraceEvent& event : receiver.events) {
      const SendEvent* const send = SendOf(event, sends);
      if (send == nullptr) continue;
      TimeSpan& span = trace.processes[send->process].events[send->index].span;
      span.end = std::clamp(event.span.end, span.start, span.end);
    }
  }
}

}  // namespace

void AlignClocks(Trace& trace) {
  std::vector<ClockFit> fits;
  fits.reserve(trace.processes.size());
  for (TraceProcess& process : trace.processes) {
    std::ranges::stable_sort(process.events, {}, [](const TraceEvent& event) {
      return event.span.start;
    });
    fits.push_back(FitToSamples(process));
  }
  const Sends sends = FindSends(trace);
  NarrowByTransfers(trace, sends, fits);
  for (size_t i = 0; i < fits.size(); ++i)
    MoveToClientsClock(fits[i], trace.processes[i]);
  DelayEarlyReceives(trace, sends);
  EndSendsWithReceives(trace, sends);
}

}  // namespace farhand::internal
