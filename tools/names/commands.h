// farhand ls, put, get and rm. To get and rm, a name stands for its own tensor,
// or if there is none, for all of NAME/key.

#ifndef FARHAND_TOOLS_NAMES_COMMANDS_H_
#define FARHAND_TOOLS_NAMES_COMMANDS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/session.h"

namespace farhand::internal {

class NameCommands {
 public:
  // With a `device`, Put() goes there, and the others see only what is there.
  NameCommands(const Session& session, std::optional<Device> device)
      : session_(session), device_(std::move(device)) {}

  absl::StatusOr<std::vector<PublishedTensor>> List(
      const std::string& prefix = "") const;
  // Publishes all of the file's tensors, or none.
  absl::Status Put(const std::string& name, const std::string& path) const;
  absl::Status Get(const std::string& name, const std::string& path) const;
  absl::Status Remove(const std::string& name) const;

 private:
  absl::StatusOr<std::vector<std::string>> Expand(
      const std::string& name) const;

  absl::StatusOr<NamedTensors> Upload(const std::string& name,
                                      const std::string& path) const;

  const Session session_;
  const std::optional<Device> device_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_NAMES_COMMANDS_H_
