#ifndef FARHAND_CLIENT_CORE_FILE_CLIENT_H_
#define FARHAND_CLIENT_CORE_FILE_CLIENT_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/call_types.h"
#include "client/core/data_mover.h"
#include "client/session.h"
#include "client/stream/asked_question.h"

namespace farhand::internal {

// Has workers read and write the files of their data folders. No element passes
// through the client. Every call blocks until the worker has finished. The one
// tensor of a .npy file has the empty key. Thread-safe.
class FileClient {
 public:
  FileClient(Dispatcher& dispatcher, const Membership& members,
             const TensorFactory& tensors, const DeviceCopier& copier,
             OpIssuer& ops, DataMover& data)
      : dispatcher_(dispatcher),
        members_(members),
        tensors_(tensors),
        copier_(copier),
        ops_(ops),
        data_(data) {}

  // The keys of a file on the worker of `device`. For an index, no shard is
  // opened.
  absl::StatusOr<std::vector<std::string>> KeysOf(const WorkerFile& file,
                                                  const Device& device,
                                                  absl::Time deadline);

  // Reads the tensors with these keys, or else all of them, onto `device`.
  // See LoadOptions for `rows`.
  absl::StatusOr<NamedTensors> Load(
      const WorkerFile& file, const Device& device,
      const std::optional<std::vector<std::string>>& keys,
      const std::optional<Range>& rows, absl::Time deadline);
  absl::StatusOr<Tensor> LoadNpy(std::string_view path, const Device& device,
                                 const std::optional<Range>& rows,
                                 absl::Time deadline);

  // Writes the file on the worker of the first tensor, after moving the others
  // there.
  absl::Status Save(const WorkerFile& file, const NamedTensors& tensors,
                    absl::Time deadline);

 private:
  // Asks for the file's tensors. For an index, `keys` narrows the list, and so
  // the shards that are opened. If `keys` is empty, no shard is opened, and the
  // answer has just the name of each tensor.
  absl::StatusOr<QuestionPtr> Open(
      const WorkerFile& file, const DeviceInfo& device,
      const std::optional<std::vector<std::string>>& keys, absl::Time deadline);
  // Fails if the worker is from before kVersionWithShards, and so cannot read
  // `what`. Call once it has answered a question, so that its version is known.
  absl::Status CheckCanRead(std::string_view what, const WorkerFile& file,
                            int worker);
  // Notes in `save` when it began, and the state of its file at that time.
  absl::Status StampSave(int worker, v1::Question& save, absl::Time deadline);

  Dispatcher& dispatcher_;
  const Membership& members_;
  const TensorFactory& tensors_;
  const DeviceCopier& copier_;
  OpIssuer& ops_;
  DataMover& data_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_FILE_CLIENT_H_
