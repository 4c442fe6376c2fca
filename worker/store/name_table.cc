#include "worker/store/name_table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace farhand::internal {
namespace {

bool Matches(const NameFilter& filter, const std::string& name) {
  return filter.by_prefix && !filter.names.empty()
             ? name.starts_with(*filter.names.begin())
             : filter.names.contains(name);
}

}  // namespace

uint64_t NameTable::Now() {
  MutexLock lock(mu_);
  return NextStamp();
}

uint64_t NameTable::NextStamp() {
  return last_stamp_ =
             std::max<uint64_t>(last_stamp_ + 1, absl::GetCurrentTimeNanos());
}

absl::StatusOr<PublishedList> NameTable::Publish(std::vector<Published> tensors,
                                                 uint64_t begun) {
  PublishedList replaced;
  PublishedList later;
  MutexLock lock(mu_);  // Unlocks before `replaced` frees its tensors.
  int64_t added = 0;
  for (const Published& tensor : tensors)
    added += by_name_.contains(tensor.name) ? 0 : 1;
  if (std::ssize(by_name_) + added > max_names_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a worker keeps at most ", max_names_,
                     " names; unpublish some or raise --max_handles"));
  }
  const uint64_t stamp = NextStamp();
  for (Published& tensor : tensors) {
    tensor.stamp = stamp;
    tensor.begun = begun != 0 ? std::min(begun, stamp) : stamp;
    auto& entry = by_name_[tensor.name];
    if (entry != nullptr && entry->begun > tensor.begun) {
      later.push_back(entry);
    } else {
      if (entry != nullptr) Uncount(*entry);
      replaced.push_back(
          std::exchange(entry, std::make_shared<Published>(tensor)));
      Count(*entry);
    }
  }
  return later;
}

PublishedList NameTable::Find(const NameFilter& filter,
                              const Watch* watch) const {
  PublishedList found;
  ReaderMutexLock lock(mu_);
  for (const std::string& name : filter.names) {
    for (auto entry = by_name_.lower_bound(name);
         entry != by_name_.end() &&
         (filter.by_prefix ? entry->first.starts_with(name)
                           : entry->first == name);
         ++entry)
      found.push_back(entry->second);
  }
  if (watch == nullptr) return found;
  for (const auto& [name, tensor] : watch->moved) {
    if (!by_name_.contains(name)) found.push_back(tensor);
  }
  return found;
}

std::shared_ptr<NameTable::Watch> NameTable::StartWatch(NameFilter filter) {
  auto watch = std::make_shared<Watch>(std::move(filter));
  MutexLock lock(mu_);
  std::erase_if(watches_, [](const auto& each) { return each.expired(); });
  watches_.push_back(watch);
  return watch;
}

PublishedList NameTable::Remove(const std::set<std::string>& names,
                                std::optional<uint64_t> moved_up_to) {
  PublishedList removed;
  std::vector<std::shared_ptr<Watch>> watches;
  MutexLock lock(mu_);  // Unlocks before `watches` is destroyed.
  for (const std::string& name : names) {
    if (const auto entry = by_name_.find(name);
        entry != by_name_.end() &&
        entry->second->stamp <= moved_up_to.value_or(UINT64_MAX))
      removed.push_back(std::move(by_name_.extract(entry).mapped()));
  }
  for (const auto& tensor : removed) Uncount(*tensor);
  if (!moved_up_to.has_value()) return removed;
  for (const std::weak_ptr<Watch>& each : watches_) {
    Watch* const watch = watches.emplace_back(each.lock()).get();
    for (const auto& tensor : removed) {
      if (watch != nullptr && Matches(watch->filter, tensor->name))
        watch->moved.try_emplace(tensor->name, tensor);
    }
  }
  return removed;
}

int64_t NameTable::size() const {
  ReaderMutexLock lock(mu_);
  return std::ssize(by_name_);
}

int64_t NameTable::bytes() const {
  ReaderMutexLock lock(mu_);
  return bytes_;
}

PublishedList NameTable::Largest(size_t count) const {
  PublishedList largest;
  ReaderMutexLock lock(mu_);
  for (auto next = by_size_.begin();
       next != by_size_.end() && largest.size() < count; ++next)
    largest.push_back(by_name_.at(std::string(next->second)));
  return largest;
}

void NameTable::Count(const Published& tensor) {
  const Buffer& buffer = *tensor.value.buffer;
  by_size_.emplace(-buffer.size(), tensor.name);
  if (++sharers_[&buffer] == 1) bytes_ += buffer.size();
}

void NameTable::Uncount(const Published& tensor) {
  const Buffer& buffer = *tensor.value.buffer;
  by_size_.erase({-buffer.size(), tensor.name});
  if (--sharers_[&buffer] > 0) return;
  sharers_.erase(&buffer);
  bytes_ -= buffer.size();
}

}  // namespace farhand::internal
