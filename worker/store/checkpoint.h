#ifndef FARHAND_WORKER_STORE_CHECKPOINT_H_
#define FARHAND_WORKER_STORE_CHECKPOINT_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tensor/shard_index.h"
#include "worker/store/data_folder.h"
#include "worker/store/tensor_source.h"

namespace farhand::internal {

// The tensors that an index assigns to its shards. A checkpoint may have more
// shards than a process has descriptors, so a shard is open only while it is
// being read. Reading one that has changed since Open() fails.
//
// Errors name the shard, and the caller adds the index.
class Checkpoint final : public TensorSource {
 public:
  // Reads the headers of `shards` on the folder's threads, and blocks until
  // that is done. Each shard must have all of its keys, and its other tensors
  // are left out. `folder` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Checkpoint>> Open(
      DataFolder& folder, std::string_view index_path,
      const std::vector<IndexedShard>& shards,
      const std::atomic<bool>& cancelled);

  // The shards take turns, so that reads which run at once use different files.
  const std::vector<StoredTensor>& tensors() const override { return tensors_; }
  absl::Status WithFileOf(size_t index, Reader read) const override;

 private:
  struct Shard {
    std::string name;
    InputFile::Version version;
  };

  Checkpoint(const DataFolder& folder, std::string_view index_path);

  absl::StatusOr<FilePlace> Locate(const std::string& shard_name) const;
  // Gives the shard's tensors in the order of their data, and sets `version`.
  absl::StatusOr<std::vector<StoredTensor>> ReadHeader(
      const IndexedShard& shard, InputFile::Version& version) const;
  absl::Status Reopen(const Shard& shard, Reader read) const;
  void Interleave(std::vector<std::vector<StoredTensor>> by_shard);

  const DataFolder& folder_;
  // The index's path up to its last slash. Links in it are not resolved: in a
  // Hugging Face cache, the shards are beside the link, not beside its target.
  const std::string prefix_;
  std::vector<Shard> shards_;
  std::vector<StoredTensor> tensors_;
  std::vector<size_t> shard_of_;  // For each of `tensors_`.
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_STORE_CHECKPOINT_H_
