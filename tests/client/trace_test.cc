// Traces as data: clocks that disagree, reports that are false, and the output.

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "client/trace/clock_alignment.h"
#include "client/trace/summary.h"
#include "client/trace/worker_trace.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

using testing::HasSubstr;
using Kind = TraceEvent::Kind;

constexpr int64_t kMicro = 1000;
constexpr int64_t kMilli = 1000 * kMicro;
constexpr int64_t kSecond = 1000 * kMilli;

struct SimulatedClock {
  int64_t Read(int64_t time) const {
    const auto t = static_cast<double>(time);
    return offset + time +
           static_cast<int64_t>(drift * t + wander * t * t / kSecond);
  }

  int64_t offset = 0;
  double drift = 0;
  double wander = 0;  // By how much the drift changes in a second.
  // How long a message takes from the client, and back.
  int64_t there = 50 * kMicro;
  int64_t back = 50 * kMicro;
};

struct Hop {
  int64_t true_start;  // Of its op.
  TimeSpan op;
  TimeSpan send;
  TimeSpan receive;
};

// A tensor goes round the workers for `length`, with an op on each. Returns its
// hops as the aligned trace has them.
std::vector<Hop> AlignedHops(const std::vector<SimulatedClock>& clocks,
                             int64_t length) {
  constexpr int kHops = 3000;
  constexpr int64_t kBegin = 100 * kMilli;
  Trace trace;
  trace.processes.resize(clocks.size() + 1);
  for (size_t i = 0; i < clocks.size(); ++i) {
    const auto sample = [&clock = clocks[i]](int64_t time) {
      return ClockSample{{time, time + clock.there + clock.back},
                         clock.Read(time + clock.there)};
    };
    trace.processes[i + 1].first_samples = {sample(0)};
    trace.processes[i + 1].last_samples = {sample(2 * kBegin + length)};
  }
  std::vector<Hop> hops(kHops);
  const int64_t step = length / kHops;
  for (int hop = 0; hop < kHops; ++hop) {
    const auto add = [&](Kind kind, size_t worker, int64_t start, int64_t end) {
      const SimulatedClock& clock = clocks[worker % clocks.size()];
      trace.processes[worker % clocks.size() + 1].events.push_back(
          {.kind = kind,
           .span = {clock.Read(start), clock.Read(end)},
           .id = static_cast<uint64_t>(hop)});
    };
    const int64_t start = hops[hop].true_start = kBegin + hop * step;
    const int64_t end = start + step;
    add(Kind::kOp, hop, start, end - 30 * kMicro);
    add(Kind::kSend, hop, end - 29 * kMicro, end - 28 * kMicro);
    add(Kind::kReceive, hop + 1, end - 2 * kMicro, end - kMicro);
  }
  AlignClocks(trace);
  for (const TraceProcess& process : trace.processes) {
    for (const TraceEvent& event : process.events) {
      Hop& hop = hops[event.id];
      (event.kind == Kind::kOp     ? hop.op
       : event.kind == Kind::kSend ? hop.send
                                   : hop.receive) = event.span;
    }
  }
  return hops;
}

void ExpectCausalAndWithin(const std::vector<Hop>& hops, int64_t error) {
  for (size_t i = 0; i + 1 < hops.size(); ++i) {
    ASSERT_LE(hops[i].op.end, hops[i].send.start) << i;
    ASSERT_LE(hops[i].send.start, hops[i].receive.start) << i;
    ASSERT_LE(hops[i].receive.end, hops[i + 1].op.start) << i;
    ASSERT_LE(std::abs(hops[i].op.start - hops[i].true_start), error) << i;
  }
}

TEST(ClockAlignment, UndoesOffsetsOfDaysAndSteadyDrift) {
  ExpectCausalAndWithin(AlignedHops({{.offset = 86400 * kSecond, .drift = 1e-4},
                                     {.drift = -2e-4},
                                     {.offset = 9 * 86400 * kSecond}},
                                    60 * kSecond),
                        10 * kMicro);
}

TEST(ClockAlignment, NearWorkersAgreeThoughTheClientIsFarAndItsLinksLopsided) {
  ExpectCausalAndWithin(
      AlignedHops(
          {{.there = 5 * kMilli, .back = 25 * kMilli},
           {.offset = kSecond, .there = 25 * kMilli, .back = 5 * kMilli},
           {.there = 15 * kMilli, .back = 15 * kMilli}},
          kSecond),
      100 * kMicro);
}

TEST(ClockAlignment, NoReceiveIsEarlyEvenIfRatesWander) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> wander(-3e-6, 3e-6);
  for (int trial = 0; trial < 10; ++trial) {
    ExpectCausalAndWithin(AlignedHops({{.wander = wander(random)},
                                       {.wander = wander(random)},
                                       {.wander = wander(random)}},
                                      60 * kSecond),
                          10 * kMilli);
  }
}

v1::Trace::Event& AddEvent(v1::Trace& part, v1::Trace::Kind kind, uint64_t id,
                           uint64_t start, uint64_t duration) {
  v1::Trace::Event& event = *part.add_events();
  event.set_kind(kind);
  event.set_id(id);
  event.set_start(start);
  event.set_duration(duration);
  return event;
}

TEST(WorkerTrace, AViewOnAGpuComesAfterTheKernelThatFillsIt) {
  v1::Trace part;
  part.add_names("op");
  AddEvent(part, v1::Trace::OP, 2, 10, 1).set_view_of(1);
  AddEvent(part, v1::Trace::OP, 3, 12, 1).set_view_of(2);
  AddEvent(part, v1::Trace::OP, 1, 20, 100);
  TraceProcess process;
  WorkerTraceReader reader(process, {"GPU:0"});
  EXPECT_FALSE(reader.Add(part));
  reader.Finish();
  ASSERT_EQ(process.events.size(), 3);
  EXPECT_EQ(process.events[0].span.start, 120);
  EXPECT_EQ(process.events[1].span.end, 120);
}

TEST(WorkerTrace, FalseReportsAreSkippedOrClamped) {
  v1::Trace part;
  part.add_names("a\x1b[2J\xff");
  AddEvent(part, v1::Trace::OP, 1, 0, 1).set_name(7);
  AddEvent(part, v1::Trace::OP, 2, 0, 1).set_device(7);
  AddEvent(part, static_cast<v1::Trace::Kind>(99), 3, 0, 1);
  AddEvent(part, v1::Trace::OP, 4, UINT64_MAX, UINT64_MAX);
  // Each worker claims to have received this before it sent it.
  AddEvent(part, v1::Trace::RECEIVE, 5, 0, 1).set_bytes(UINT64_MAX);
  AddEvent(part, v1::Trace::SEND, 5, UINT64_MAX, 1);
  Trace trace;
  trace.processes.resize(3);
  for (const int worker : {1, 2})
    WorkerTraceReader(trace.processes[worker], {"CPU:0"}).Add(part);
  AlignClocks(trace);
  ASSERT_EQ(trace.processes[1].events.size(), 3);
  for (const TraceEvent& event : trace.processes[1].events) {
    EXPECT_GE(event.span.start, 0);
    EXPECT_GE(event.span.duration(), 0);
    EXPECT_LE(event.span.end, kLatestTraceTime);
  }
  EXPECT_THAT(Summarize(trace), HasSubstr(R"(a\x1b[2J\xff)"));

  part.clear_events();
  part.set_more(true);
  EXPECT_FALSE(WorkerTraceReader(trace.processes[1], {"CPU:0"}).Add(part));
}

TEST(Summary, ShowsTheLargestRowsFirstAndSumsUpTheRest) {
  Trace trace = {.duration = kSecond, .notes = {"A note."}};
  TraceProcess& client = trace.processes.emplace_back();
  for (int line = 1; line <= 12; ++line) {
    client.events.push_back(
        {.kind = Kind::kWait,
         .name = client.texts.Intern("wait"),
         .detail = client.texts.Intern("f.py:" + std::to_string(line)),
         .span = {0, line * kMilli}});
  }
  const std::string summary = Summarize(trace);
  EXPECT_THAT(summary, testing::StartsWith(
                           "Profile of 1.00 s\n\n"
                           "line        wait  count    total     mean\n"
                           "f.py:12     wait      1  12.0 ms  12.0 ms\n"));
  EXPECT_THAT(summary,
              testing::EndsWith("f.py:4      wait      1   4.0 ms   4.0 ms\n"
                                "(3 others)            3   6.0 ms   2.0 ms\n"
                                "\nA note.\n"));
}

}  // namespace
}  // namespace farhand::internal
