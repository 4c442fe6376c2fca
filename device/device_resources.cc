#include "device/device_resources.h"

#include "base/errors.h"

namespace farhand::internal {

DeviceResources::DeviceResources(std::shared_ptr<MemoryPool> memory,
                                 std::shared_ptr<Stream> stream,
                                 std::shared_ptr<StreamPool> stream_pool,
                                 int64_t workspace_limit,
                                 std::unique_ptr<LibraryHandles> libraries)
    : memory_(std::move(memory)),
      stream_(std::move(stream)),
      stream_pool_(std::move(stream_pool)),
      workspace_limit_(workspace_limit),
      libraries_(std::move(libraries)) {}

DeviceResources::~DeviceResources() {
  libraries_
      .reset();  // Which waits for any work that still uses the workspace.
  FreeWorkspace();
}

absl::StatusOr<std::byte*> DeviceResources::Workspace(int64_t bytes) {
  if (bytes > workspace_limit_) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "needs ", FormatBytes(bytes), " of workspace, but the limit is ",
        FormatBytes(workspace_limit_)));
  }
  if (workspace_ == nullptr || bytes > workspace_bytes_) {
    FreeWorkspace();
    FARHAND_ASSIGN_OR_RETURN(workspace_, memory_->allocator().Allocate(bytes));
    workspace_bytes_ = bytes;
  }
  return workspace_;
}

void DeviceResources::FreeWorkspace() {
  if (workspace_ != nullptr)
    memory_->allocator().Free(std::exchange(workspace_, nullptr),
                              workspace_bytes_);
}

}  // namespace farhand::internal
