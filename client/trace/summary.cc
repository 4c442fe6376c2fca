#include "client/trace/summary.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "utf8_validity.h"

namespace farhand::internal {
namespace {

// Sums are doubles, since a worker's numbers could overflow an integer.
struct Total {
  void Add(const Total& other) {
    count += other.count;
    nanoseconds += other.nanoseconds;
    bytes += other.bytes;
  }

  int64_t count = 0;
  double nanoseconds = 0;
  double bytes = 0;
};

using Cells = std::vector<std::string>;
// By the cells that say what is totalled.
using Totals = std::map<Cells, Total>;

std::string Printable(std::string_view text) {
  const bool is_plain = utf8_range::IsStructurallyValid(text) &&
                        std::ranges::none_of(text, absl::ascii_iscntrl);
  return is_plain ? std::string(text) : Escape(text);
}

std::string FormatTime(double nanoseconds) {
  if (nanoseconds < 1e6) return absl::StrFormat("%.1f us", nanoseconds / 1e3);
  if (nanoseconds < 1e9) return absl::StrFormat("%.1f ms", nanoseconds / 1e6);
  return absl::StrFormat("%.2f s", nanoseconds / 1e9);
}

Cells TimeCells(const Total& total) {
  return {absl::StrCat(total.count), FormatTime(total.nanoseconds),
          FormatTime(total.nanoseconds / static_cast<double>(total.count))};
}

Cells ByteCells(const Total& total) {
  return {absl::StrCat(total.count),
          FormatBytes(static_cast<int64_t>(std::min(total.bytes, 0x1p62))),
          FormatTime(total.nanoseconds)};
}

struct TableLayout {
  Cells labels;   // The headings of the columns that are aligned left.
  Cells figures;  // Those of the rest.
  Cells (*figures_of)(const Total&);
  double Total::* order;
  size_t most_rows;
};

// The headings, and then the largest totals. The others share the last row.
std::vector<Cells> RowsOf(const Totals& totals, const TableLayout& layout) {
  std::vector<std::pair<Cells, Total>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater(), [&](const auto& entry) {
    return entry.second.*layout.order;
  });
  if (sorted.size() > layout.most_rows) {
    std::pair<Cells, Total> others = {Cells(layout.labels.size()), Total()};
    others.first[0] =
        absl::StrCat("(", sorted.size() - layout.most_rows + 1, " others)");
    for (; sorted.size() >= layout.most_rows; sorted.pop_back())
      others.second.Add(sorted.back().second);
    sorted.push_back(std::move(others));
  }

  std::vector<Cells> rows;
  const auto add_row = [&](const Cells& labels, const Cells& figures) {
    Cells& row = rows.emplace_back();
    for (const std::string& label : labels) row.push_back(Printable(label));
    row.insert(row.end(), figures.begin(), figures.end());
  };
  add_row(layout.labels, layout.figures);
  for (const auto& [labels, total] : sorted)
    add_row(labels, layout.figures_of(total));
  return rows;
}

void AppendTable(const Totals& totals, const TableLayout& layout,
                 std::string& text) {
  if (totals.empty()) return;
  const std::vector<Cells> rows = RowsOf(totals, layout);
  std::vector<int> widths(rows[0].size());
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
  }
  text.push_back('\n');
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      i < layout.labels.size()
          ? absl::StrAppendFormat(&text, "%-*s", widths[i], row[i])
          : absl::StrAppendFormat(&text, "%*s", widths[i], row[i]);
      text += i + 1 < row.size() ? "  " : "\n";
    }
  }
}

struct Tables {
  Totals ops;
  Totals paths;
  Totals lines;
};

void AddProcess(const TraceProcess& process, Tables& tables) {
  // By kind, name and detail. There are far fewer of these than events.
  std::map<std::tuple<TraceEvent::Kind, uint32_t, uint32_t>, Total> groups;
  for (const TraceEvent& event : process.events) {
    groups[{event.kind, event.name, event.detail}].Add(
        {1, static_cast<double>(event.span.duration()),
         event.failed ? 0 : static_cast<double>(event.bytes)});
  }
  for (const auto& [key, total] : groups) {
    const std::string& name = process.texts[std::get<1>(key)];
    const std::string& detail = process.texts[std::get<2>(key)];
    switch (std::get<0>(key)) {
      case TraceEvent::Kind::kOp:
        tables.ops[Cells{name, process.name, detail}].Add(total);
        break;
      case TraceEvent::Kind::kWait:
        tables.lines[Cells{detail, name}].Add(total);
        break;
      case TraceEvent::Kind::kTransfer:
      case TraceEvent::Kind::kReceive:
        tables.paths[Cells{detail}].Add(total);
        break;
      case TraceEvent::Kind::kSend:  // Its receive counts.
        break;
    }
  }
}

}  // namespace

std::string Summarize(const Trace& trace) {
  std::string text = absl::StrCat(
      "Profile of ", FormatTime(static_cast<double>(trace.duration)), "\n");
  Tables tables;
  Totals workers;
  for (const TraceProcess& process : trace.processes)
    AddProcess(process, tables);
  for (const auto& [labels, total] : tables.ops) {
    const auto process =
        std::ranges::find(trace.processes, labels[1], &TraceProcess::name);
    workers[Cells{process->name, process->address}].Add(total);
  }

  const Cells times = {"count", "total", "mean"};
  AppendTable(workers,
              {{"worker", "address"},
               {"ops", "total", "mean"},
               TimeCells,
               &Total::nanoseconds,
               /*most_rows=*/64},
              text);
  AppendTable(tables.ops,
              {{"op", "worker", "device"},
               times,
               TimeCells,
               &Total::nanoseconds,
               /*most_rows=*/30},
              text);
  AppendTable(tables.paths,
              {{"path"},
               {"count", "bytes", "time"},
               ByteCells,
               &Total::bytes,
               /*most_rows=*/20},
              text);
  AppendTable(tables.lines,
              {{"line", "wait"},
               times,
               TimeCells,
               &Total::nanoseconds,
               /*most_rows=*/10},
              text);
  if (workers.empty() && tables.paths.empty() && tables.lines.empty())
    text += "\nNothing was recorded.\n";
  if (!trace.notes.empty()) text.push_back('\n');
  for (const std::string& note : trace.notes)
    absl::StrAppend(&text, Printable(note), "\n");
  return text;
}

}  // namespace farhand::internal
