// The index of a Hugging Face checkpoint that is split over several safetensors
// files, its shards. It is JSON, of which only the weight map matters:
//
//   {"metadata": {"total_size": 28966928384},
//    "weight_map": {"lm_head.weight": "model-00006-of-00006.safetensors", ...}}

#ifndef FARHAND_TENSOR_SHARD_INDEX_H_
#define FARHAND_TENSOR_SHARD_INDEX_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensor/file.h"

namespace farhand::internal {

struct IndexedShard {
  std::string name;               // As the index has it, so not yet checked.
  std::vector<std::string> keys;  // At least one. No other shard has them.
};

// The shards, in the order in which the index first mentions them.
absl::StatusOr<std::vector<IndexedShard>> ReadShardIndex(const InputFile& file);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_SHARD_INDEX_H_
