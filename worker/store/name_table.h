#ifndef FARHAND_WORKER_STORE_NAME_TABLE_H_
#define FARHAND_WORKER_STORE_NAME_TABLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// A filled tensor that belongs to no session.
struct Published {
  std::string name;
  uint32_t device = 0;
  StridedTensor value;
  // See v1::Listed.
  uint64_t stamp = 0;
  uint64_t begun = 0;
};

using PublishedList = std::vector<std::shared_ptr<const Published>>;

// Some names, or with `by_prefix`, all that begin with the first of them.
struct NameFilter {
  std::set<std::string> names;
  bool by_prefix = false;
};

// A worker's published tensors. Readers share their buffers, and so keep a
// value for as long as they like, whatever becomes of its name. Each call is
// atomic. Thread-safe.
class NameTable {
 public:
  // While it lives, it keeps the tensors whose names move to another worker.
  // Only the table touches it.
  struct Watch {
    const NameFilter filter;
    std::map<std::string, std::shared_ptr<const Published>> moved;
  };

  explicit NameTable(int64_t max_names) : max_names_(max_names) {}

  // Nanoseconds since 1970. Each call gives a higher number, as does each
  // stamp.
  uint64_t Now() ABSL_LOCKS_EXCLUDED(mu_);

  // Stamps them, and replaces older values. `begun` is an earlier Now(), or 0.
  // A value whose publishing began later stays, and is returned.
  absl::StatusOr<PublishedList> Publish(std::vector<Published> tensors,
                                        uint64_t begun)
      ABSL_LOCKS_EXCLUDED(mu_);

  // What the table has, and failing that, what `watch` has kept, if given.
  PublishedList Find(const NameFilter& filter,
                     const Watch* watch = nullptr) const
      ABSL_LOCKS_EXCLUDED(mu_);
  std::shared_ptr<Watch> StartWatch(NameFilter filter) ABSL_LOCKS_EXCLUDED(mu_);

  // Returns what it removed. With `moved_up_to`, another worker has taken the
  // names over, and values with a higher stamp stay.
  PublishedList Remove(const std::set<std::string>& names,
                       std::optional<uint64_t> moved_up_to)
      ABSL_LOCKS_EXCLUDED(mu_);

  int64_t size() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  uint64_t NextStamp() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const int64_t max_names_;
  mutable Mutex mu_;
  std::map<std::string, std::shared_ptr<const Published>> by_name_
      ABSL_GUARDED_BY(mu_);
  std::vector<std::weak_ptr<Watch>> watches_ ABSL_GUARDED_BY(mu_);
  uint64_t last_stamp_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_STORE_NAME_TABLE_H_
