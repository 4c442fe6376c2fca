#ifndef FARHAND_WORKER_STORE_NAME_TABLE_H_
#define FARHAND_WORKER_STORE_NAME_TABLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// A tensor that a client has published under a name. Its elements have been
// computed, and it belongs to no session.
struct Published {
  std::string name;
  uint32_t device = 0;
  StridedTensor value;
  // When the tensor was published, and when the call that published it began,
  // both by NameTable::Now(). See v1::Listed.
  uint64_t stamp = 0;
  uint64_t begun = 0;
};

using PublishedList = std::vector<std::shared_ptr<const Published>>;

// Selects the given names, or with `by_prefix`, all names that begin with the
// first of them.
struct NameFilter {
  std::set<std::string> names;
  bool by_prefix = false;
};

// A worker's published tensors, by name. A reader shares the tensor's buffer,
// and so can keep the value for as long as it likes, even if the name is
// replaced or removed. Each call is atomic. Thread-safe.
class NameTable {
 public:
  // While a Watch lives, it keeps the matching tensors whose names move to
  // another worker, so that a search of all workers cannot miss a name that
  // moves meanwhile. Only the table may touch its members.
  struct Watch {
    const NameFilter filter;
    std::map<std::string, std::shared_ptr<const Published>> moved;
  };

  explicit NameTable(int64_t max_names) : max_names_(max_names) {}

  // The table's clock, in nanoseconds since 1970. Each result, and each stamp
  // that Publish() gives, is higher than all before it.
  uint64_t Now() ABSL_LOCKS_EXCLUDED(mu_);

  // Stamps `tensors` with the current time, and replaces older values of their
  // names. `begun` is an earlier result of Now(), or 0 for the present. An
  // existing value whose publishing began after `begun` stays, and is returned.
  absl::StatusOr<PublishedList> Publish(std::vector<Published> tensors,
                                        uint64_t begun)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Returns the tensors that match `filter`. If `watch` is given, also returns
  // the tensors that it has kept and whose names are not in the table.
  PublishedList Find(const NameFilter& filter,
                     const Watch* watch = nullptr) const
      ABSL_LOCKS_EXCLUDED(mu_);
  std::shared_ptr<Watch> StartWatch(NameFilter filter) ABSL_LOCKS_EXCLUDED(mu_);

  // Removes `names`, and returns their tensors. `moved_up_to` says that another
  // worker has taken the names over. Then values with a higher stamp stay, and
  // watches keep the removed ones.
  PublishedList Remove(const std::set<std::string>& names,
                       std::optional<uint64_t> moved_up_to)
      ABSL_LOCKS_EXCLUDED(mu_);

  int64_t size() const ABSL_LOCKS_EXCLUDED(mu_);
  // What the tensors hold. A buffer that several share counts once.
  int64_t bytes() const ABSL_LOCKS_EXCLUDED(mu_);
  // The tensors with the largest buffers, largest first, and then by name.
  PublishedList Largest(size_t count) const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  uint64_t NextStamp() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Call as a tensor enters or leaves `by_name_`.
  void Count(const Published& tensor) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Uncount(const Published& tensor) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const int64_t max_names_;
  mutable Mutex mu_;
  std::map<std::string, std::shared_ptr<const Published>> by_name_
      ABSL_GUARDED_BY(mu_);
  std::vector<std::weak_ptr<Watch>> watches_ ABSL_GUARDED_BY(mu_);
  uint64_t last_stamp_ ABSL_GUARDED_BY(mu_) = 0;

  // These are kept up to date, so that a report need not visit every name.
  // Each entry is a buffer's size, negated, and its tensor's name.
  std::set<std::pair<int64_t, std::string_view>> by_size_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<const Buffer*, int64_t> sharers_ ABSL_GUARDED_BY(mu_);
  int64_t bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_STORE_NAME_TABLE_H_
