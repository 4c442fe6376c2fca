#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/bench/bench.h"

namespace farhand::internal {

std::string FormatAsTable(const std::vector<BenchRow>& rows) {
  std::string table;
  for (const BenchRow& row : rows) {
    absl::StrAppendFormat(&table, "%-38s %10.*f %-7s", row.name,
                          row.value < 1000 ? 2 : 0, row.value, row.unit);
    absl::StrAppend(
        &table,
        row.ratio_unit.empty()
            ? ""
            : absl::StrFormat(" %7.2f %s", row.ratio, row.ratio_unit),
        "\n");
  }
  return table;
}

// Names and units are the benchmark's own, and need no escaping.
std::string FormatAsJson(const std::vector<BenchRow>& rows) {
  const auto append_row = [](std::string* out, const BenchRow& row) {
    absl::StrAppendFormat(out, R"(  {"name": "%s", "value": %g, "unit": "%s")",
                          row.name, row.value, row.unit);
    if (!row.ratio_unit.empty())
      absl::StrAppendFormat(out, R"(, "ratio": %g, "ratio_unit": "%s")",
                            row.ratio, row.ratio_unit);
    out->push_back('}');
  };
  return absl::StrCat("[\n", absl::StrJoin(rows, ",\n", append_row), "\n]\n");
}

}  // namespace farhand::internal
