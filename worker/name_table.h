#ifndef FARHAND_WORKER_NAME_TABLE_H_
#define FARHAND_WORKER_NAME_TABLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "base/mutex.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// A filled tensor that belongs to no session.
struct Published {
  std::string name;
  uint32_t device = 0;
  StridedTensor value;
  uint64_t stamp = 0;  // See v1::Listed.
};

using PublishedList = std::vector<std::shared_ptr<const Published>>;

// A worker's published tensors. Readers share their buffers, and so keep a
// value for as long as they like, whatever becomes of its name. Each call is
// atomic. Thread-safe.
class NameTable {
 public:
  explicit NameTable(int64_t max_names) : max_names_(max_names) {}

  // Stamps them, and replaces older values.
  absl::Status Publish(std::vector<Published> tensors) ABSL_LOCKS_EXCLUDED(mu_);

  // These skip names that it does not have.
  PublishedList Find(absl::Span<const std::string> names) const
      ABSL_LOCKS_EXCLUDED(mu_);
  PublishedList Remove(absl::Span<const std::string> names,
                       uint64_t up_to_stamp) ABSL_LOCKS_EXCLUDED(mu_);

  PublishedList StartingWith(const std::string& prefix) const
      ABSL_LOCKS_EXCLUDED(mu_);
  int64_t size() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  const int64_t max_names_;
  mutable Mutex mu_;
  std::map<std::string, std::shared_ptr<const Published>> by_name_
      ABSL_GUARDED_BY(mu_);
  uint64_t last_stamp_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_NAME_TABLE_H_
