#include "tools/names/commands.h"

#include <utility>

#include "absl/strings/strip.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "client/binding/binding.h"
#include "tensor/tensor_file.h"
#include "tools/names/progress_meter.h"

namespace farhand::internal {
namespace {

int64_t TotalBytes(const std::vector<StoredTensor>& tensors) {
  int64_t bytes = 0;
  for (const StoredTensor& tensor : tensors) bytes += tensor.spec.bytes();
  return bytes;
}

}  // namespace

absl::StatusOr<std::vector<PublishedTensor>> NameCommands::List(
    const std::string& prefix) const {
  FARHAND_ASSIGN_OR_RETURN(std::vector<PublishedTensor> all,
                           binding::ListNames(session_, prefix));
  std::erase_if(all, [&](const PublishedTensor& each) {
    return device_.has_value() && each.device != *device_;
  });
  return all;
}

absl::StatusOr<std::vector<std::string>> NameCommands::Expand(
    const std::string& name) const {
  FARHAND_ASSIGN_OR_RETURN(const std::vector<PublishedTensor> all, List(name));
  std::vector<std::string> group;
  const std::string prefix = absl::StrCat(absl::StripSuffix(name, "/"), "/");
  for (const PublishedTensor& each : all) {
    if (each.name == name) return std::vector{name};
    if (each.name.starts_with(prefix)) group.push_back(each.name);
  }
  if (!group.empty()) return group;
  return absl::NotFoundError(
      absl::StrCat("no tensor is published as ", Quote(name),
                   device_.has_value() ? " on " + device_->name() : ""));
}

absl::Status NameCommands::Put(const std::string& name,
                               const std::string& path) const {
  if (name.empty()) return Invalid("a name cannot be empty");
  FARHAND_ASSIGN_OR_RETURN(const NamedTensors tensors, Upload(name, path));
  // No signal ends this wait, as the names might appear all the same.
  FARHAND_RETURN_IF_ERROR(binding::Publish(session_, tensors));
  // A single tensor of that name would hide these from get.
  if (!tensors.contains(name)) session_.Unpublish(name).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<NamedTensors> NameCommands::Upload(
    const std::string& name, const std::string& path) const {
  FARHAND_ASSIGN_OR_RETURN(const FileFormat format, FormatOfPath(path));
  FARHAND_ASSIGN_OR_RETURN(const FilePlace place,
                           InFile(path, FilePlace::Of(path)));
  FARHAND_ASSIGN_OR_RETURN(const TensorFile file,
                           InFile(path, TensorFile::Open(place, format)));
  if (file.tensors().empty())
    return InFile(path, Invalid("it holds no tensors"));
  for (const StoredTensor& stored : file.tensors())
    FARHAND_RETURN_IF_ERROR(InFile(path, stored.supported));

  ProgressMeter meter("put", TotalBytes(file.tensors()));
  NamedTensors tensors;
  for (const StoredTensor& stored : file.tensors()) {
    FARHAND_ASSIGN_OR_RETURN(const HostTensor host,
                             InFile(path, file.Read(stored)));
    const std::string full_name =
        file.tensors().size() == 1
            ? name
            : absl::StrCat(absl::StripSuffix(name, "/"), "/", stored.name);
    const Tensor& uploaded = tensors[full_name] =
        binding::Upload(session_, host, device_.value_or(session_.devices()[0]),
                        meter.current());
    FARHAND_RETURN_IF_ERROR(meter.Advance(stored.spec.bytes()));
    FARHAND_RETURN_IF_ERROR(uploaded.status());
  }
  return tensors;
}

absl::Status NameCommands::Get(const std::string& name,
                               const std::string& path) const {
  FARHAND_ASSIGN_OR_RETURN(const FileFormat format, FormatOfPath(path));
  FARHAND_ASSIGN_OR_RETURN(const std::vector<std::string> names, Expand(name));
  FARHAND_ASSIGN_OR_RETURN(const NamedTensors found,
                           binding::Lookup(session_, names));
  NamedTensors by_key;
  std::vector<StoredTensor> stored;
  for (const auto& [full_name, tensor] : found) {
    const std::string key =
        full_name == name
            ? name
            : full_name.substr(absl::StripSuffix(name, "/").size() + 1);
    by_key[key] = tensor;
    stored.push_back({key, {tensor.dtype(), tensor.shape()}});
  }

  ProgressMeter meter("get", TotalBytes(stored));
  FARHAND_ASSIGN_OR_RETURN(FilePlace place, InFile(path, FilePlace::Of(path)));
  FARHAND_ASSIGN_OR_RETURN(
      OutputFile file,
      InFile(path, StartTensorFile(std::move(place), format, stored)));
  for (const StoredTensor& next : stored) {
    FARHAND_ASSIGN_OR_RETURN(
        const HostTensor host,
        binding::Fetch(by_key[next.name], meter.current()));
    FARHAND_RETURN_IF_ERROR(
        InFile(path, file.Append(host.bytes().data(), host.bytes().size())));
    FARHAND_RETURN_IF_ERROR(meter.Advance(next.spec.bytes()));
  }
  return InFile(path, file.Commit());
}

absl::Status NameCommands::Remove(const std::string& name) const {
  FARHAND_ASSIGN_OR_RETURN(const std::vector<std::string> names, Expand(name));
  return binding::Unpublish(session_, names);
}

}  // namespace farhand::internal
