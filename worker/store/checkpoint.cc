#include "worker/store/checkpoint.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "base/errors.h"
#include "base/parallel_for.h"
#include "base/status_macros.h"

namespace farhand::internal {
namespace {

absl::Status InShard(std::string_view name, const absl::Status& status) {
  return status.ok() ? status : WithContext("shard " + Quote(name), status);
}

}  // namespace

Checkpoint::Checkpoint(const DataFolder& folder, std::string_view index_path)
    : folder_(folder),
      prefix_(index_path.substr(0, index_path.rfind('/') + 1)) {}

absl::StatusOr<std::unique_ptr<Checkpoint>> Checkpoint::Open(
    DataFolder& folder, std::string_view index_path,
    const std::vector<IndexedShard>& shards,
    const std::atomic<bool>& cancelled) {
  std::unique_ptr<Checkpoint> opened(new Checkpoint(folder, index_path));
  opened->shards_.resize(shards.size());
  std::vector<std::vector<StoredTensor>> by_shard(shards.size());
  std::vector<absl::Status> statuses(shards.size());
  // Only shards after a bad one are skipped, so the error is always that of the
  // first bad shard, whichever thread is faster.
  std::atomic<int64_t> bad_shard = std::ssize(shards);
  ParallelFor({&folder.threads(), &cancelled}, std::ssize(shards), 1,
              [&](int64_t i, int64_t /*end*/) {
                if (i > bad_shard) return;
                Shard& shard = opened->shards_[i];
                shard.name = shards[i].name;
                auto tensors = opened->ReadHeader(shards[i], shard.version);
                if (tensors.ok()) {
                  by_shard[i] = *std::move(tensors);
                } else {
                  statuses[i] = InShard(shard.name, tensors.status());
                  bad_shard = i;
                }
              });
  if (cancelled) return absl::CancelledError("cancelled");
  for (const absl::Status& status : statuses) FARHAND_RETURN_IF_ERROR(status);
  opened->Interleave(std::move(by_shard));
  return opened;
}

absl::StatusOr<FilePlace> Checkpoint::Locate(
    const std::string& shard_name) const {
  // An absolute name goes to the folder as it is, to be refused there.
  return folder_.Locate(shard_name.starts_with('/') ? shard_name
                                                    : prefix_ + shard_name);
}

absl::StatusOr<std::vector<StoredTensor>> Checkpoint::ReadHeader(
    const IndexedShard& shard, InputFile::Version& version) const {
  FARHAND_ASSIGN_OR_RETURN(const FilePlace place, Locate(shard.name));
  if (!absl::EndsWithIgnoreCase(shard.name, ".safetensors"))
    return Invalid("only .safetensors files can be shards");
  FARHAND_ASSIGN_OR_RETURN(const TensorFile file,
                           TensorFile::Open(place, FileFormat::kSafetensors));
  version = file.input().version();
  absl::flat_hash_set<std::string_view> unfound(shard.keys.begin(),
                                                shard.keys.end());
  std::vector<StoredTensor> tensors;
  for (const StoredTensor& tensor : file.tensors()) {
    if (unfound.erase(tensor.name) != 0) tensors.push_back(tensor);
  }
  if (unfound.empty()) return tensors;
  return absl::NotFoundError(absl::StrCat("it has no tensor ",
                                          Quote(std::ranges::min(unfound)),
                                          ", though the index says so"));
}

void Checkpoint::Interleave(std::vector<std::vector<StoredTensor>> by_shard) {
  std::vector<size_t> shards(by_shard.size());
  std::iota(shards.begin(), shards.end(), 0);
  for (size_t turn = 0; !shards.empty(); ++turn) {
    std::erase_if(shards, [&](size_t i) { return by_shard[i].size() == turn; });
    for (const size_t i : shards) {
      tensors_.push_back(std::move(by_shard[i][turn]));
      shard_of_.push_back(i);
    }
  }
}

absl::Status Checkpoint::WithFileOf(size_t index, Reader read) const {
  const Shard& shard = shards_[shard_of_[index]];
  return InShard(shard.name, Reopen(shard, read));
}

absl::Status Checkpoint::Reopen(const Shard& shard, Reader read) const {
  FARHAND_ASSIGN_OR_RETURN(const FilePlace place, Locate(shard.name));
  FARHAND_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(place));
  if (file.version() != shard.version)
    return absl::DataLossError("it changed while the checkpoint was loading");
  return read(file);
}

}  // namespace farhand::internal
