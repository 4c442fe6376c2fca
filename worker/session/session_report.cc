#include "worker/session/session_report.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/errors.h"

namespace farhand::internal {

v1::SessionReport ReportOn(const SessionContext& session) {
  constexpr size_t kLargestShown = 3;
  constexpr size_t kWaitsShown = 8;
  v1::SessionReport report;
  report.set_client(Escape(session.hello.client()));
  report.set_connected(session.replier.stream() != nullptr);

  std::vector<HandlePtr> holders = session.handles.table().All();
  report.set_handles(holders.size());
  absl::flat_hash_set<const Buffer*> seen;
  std::erase_if(holders, [&](const HandlePtr& handle) {
    return handle->value() == nullptr ||
           !seen.insert(handle->value()->buffer.get()).second;
  });
  const auto bytes = [](const HandlePtr& handle) {
    return handle->value()->buffer->size();
  };
  for (const HandlePtr& handle : holders)
    report.set_bytes(report.bytes() + bytes(handle));

  std::vector<HandlePtr> largest(std::min(holders.size(), kLargestShown));
  std::ranges::partial_sort_copy(holders, largest, std::greater(), bytes,
                                 bytes);
  for (const HandlePtr& handle : largest) {
    report.add_largest(
        absl::StrCat(handle->id(), " ", handle->spec().ToString(), " on ",
                     session.devices[handle->place()->device].short_name, ", ",
                     FormatBytes(bytes(handle))));
  }

  report.set_unfinished(session.executor.num_tasks());
  for (const std::string& wait : session.executor.DescribeOldest(kWaitsShown))
    report.add_waits(Escape(wait));
  return report;
}

}  // namespace farhand::internal
