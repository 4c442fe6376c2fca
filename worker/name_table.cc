#include "worker/name_table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace farhand::internal {

absl::Status NameTable::Publish(std::vector<Published> tensors) {
  PublishedList replaced;
  MutexLock lock(mu_);  // Released before `replaced` goes.
  int64_t added = 0;
  for (const Published& tensor : tensors)
    added += by_name_.contains(tensor.name) ? 0 : 1;
  if (std::ssize(by_name_) + added > max_names_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a worker keeps at most ", max_names_,
                     " names; unpublish some or raise --max_handles"));
  }
  last_stamp_ =
      std::max<uint64_t>(last_stamp_ + 1, absl::GetCurrentTimeNanos());
  for (Published& tensor : tensors) {
    tensor.stamp = last_stamp_;
    auto& entry = by_name_[tensor.name];
    replaced.push_back(
        std::exchange(entry, std::make_shared<Published>(std::move(tensor))));
  }
  return absl::OkStatus();
}

PublishedList NameTable::Find(absl::Span<const std::string> names) const {
  PublishedList found;
  ReaderMutexLock lock(mu_);
  for (const std::string& name : names) {
    if (const auto entry = by_name_.find(name); entry != by_name_.end())
      found.push_back(entry->second);
  }
  return found;
}

PublishedList NameTable::Remove(absl::Span<const std::string> names,
                                uint64_t up_to_stamp) {
  PublishedList removed;
  MutexLock lock(mu_);
  for (const std::string& name : names) {
    if (const auto entry = by_name_.find(name);
        entry != by_name_.end() && entry->second->stamp <= up_to_stamp)
      removed.push_back(std::move(by_name_.extract(entry).mapped()));
  }
  return removed;
}

PublishedList NameTable::StartingWith(const std::string& prefix) const {
  PublishedList all;
  ReaderMutexLock lock(mu_);
  for (auto entry = by_name_.lower_bound(prefix);
       entry != by_name_.end() && entry->first.starts_with(prefix); ++entry)
    all.push_back(entry->second);
  return all;
}

int64_t NameTable::size() const {
  ReaderMutexLock lock(mu_);
  return std::ssize(by_name_);
}

}  // namespace farhand::internal
