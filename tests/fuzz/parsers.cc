#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tensor/device_name.h"
#include "tensor/npy.h"
#include "tensor/shard_index.h"
#include "tensor/tensor_file.h"
#include "tensor/tensor_spec.h"
#include "tests/fuzz/targets.h"
#include "worker_cache/cluster/cluster_spec.h"
#include "worker_cache/cluster/discovery.h"

namespace farhand::internal {
namespace {

// An error is one line, whatever it quotes.
bool Accepted(const absl::Status& status) {
  CHECK(std::ranges::none_of(status.message(), absl::ascii_iscntrl)) << status;
  return status.ok();
}

std::string PathHolding(std::string_view input) {
  static const int kFile = memfd_create("input", MFD_CLOEXEC);
  PCHECK(ftruncate(kFile, 0) == 0 &&
         pwrite(kFile, input.data(), input.size(), 0) == std::ssize(input));
  return absl::StrCat("/proc/self/fd/", kFile);
}

}  // namespace

bool FuzzSafetensors(std::string_view input) {
  const auto file = TensorFile::Open(FilePlace::Of(PathHolding(input)).value(),
                                     FileFormat::kSafetensors);
  if (!Accepted(file.status())) return false;
  for (const StoredTensor& stored : file->tensors())
    CHECK(file->Read(stored).status() == stored.supported);
  return true;
}

bool FuzzIndex(std::string_view input) {
  const auto shards = ReadShardIndex(
      InputFile::Open(FilePlace::Of(PathHolding(input)).value()).value());
  if (!Accepted(shards.status())) return false;
  std::set<std::string_view> names;
  std::set<std::string_view> keys;
  for (const IndexedShard& shard : *shards) {
    CHECK(names.insert(shard.name).second && !shard.keys.empty());
    for (const std::string& key : shard.keys) CHECK(keys.insert(key).second);
  }
  return true;
}

bool FuzzNpy(std::string_view input) {
  const auto tensor = ReadNpy(PathHolding(input));
  if (!Accepted(tensor.status())) return false;
  const TensorSpec spec = {tensor->dtype(), tensor->shape()};
  CHECK(spec.Validate().ok() && spec.bytes() == std::ssize(tensor->bytes()) &&
        spec.bytes() < std::ssize(input));
  return true;
}

bool FuzzNames(std::string_view input) {
  const auto device = DeviceName::Parse(input);
  if (Accepted(device.status()) && !device->ToString().empty())
    CHECK(DeviceName::Parse(device->ToString()).value() == *device);

  const auto cluster = ClusterSpec::FromAddresses(SplitAddressList(input));
  if (Accepted(cluster.status())) {
    for (const ClusterSpec::Task& task : cluster->tasks()) {
      const std::string address = task.ShownAddress();
      CHECK(ClusterSpec::FromAddresses({address})->tasks()[0].ShownAddress() ==
            address);
    }
  }
  const auto jobs =
      ClusterSpec::FromJobs({{std::string(input), {{0, std::string(input)}}}});
  if (Accepted(jobs.status()))
    CHECK(DeviceName::Parse(jobs->tasks()[0].name).ok());
  Accepted(ExpandHostList(input).status());
  Accepted(ParseTfConfig(input).status());
  return device.ok() || cluster.ok();
}

}  // namespace farhand::internal
