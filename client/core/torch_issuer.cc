#include "client/core/torch_issuer.h"

#include <utility>
#include <vector>

#include "base/errors.h"
#include "client/stream/owning_handles.h"

namespace farhand::internal {
namespace {

// `link` is the latest link to the storage's worker.
absl::Status CheckStorageOn(const Link& link, const TensorHandle& storage) {
  return link.Holds(storage) ? link.CheckEngineHas(storage.id())
                             : storage.status();
}

// Returns the link to the engine, once it has room for the entry.
absl::StatusOr<Link*> ReserveInstruction(Transaction& transaction, int worker,
                                         const TorchInstruction& instruction,
                                         size_t data_bytes = 0,
                                         int64_t new_handles = 0) {
  const size_t bytes = instruction.bytes.size() + data_bytes;
  if (bytes > kMaxInstructionBytes) {
    return Invalid("the arguments of a PyTorch op take over ",
                   FormatBytes(kMaxInstructionBytes), " to describe");
  }
  for (const Tensor* const storage : instruction.storages) {
    FARHAND_RETURN_IF_ERROR(CheckStorageOn(transaction.links().Latest(worker),
                                           *HandleOf(*storage)));
  }
  Link& link = transaction.LinkTo(worker);
  // A worker that has come back may have other flags. It refuses by itself.
  if (link.alive() && link.welcomed())
    FARHAND_RETURN_IF_ERROR(link.terms().no_torch);
  FARHAND_RETURN_IF_ERROR(transaction.Reserve(
      {{link, Credit::ForTorch(bytes), new_handles}}, absl::InfiniteFuture()));
  return &link;
}

}  // namespace

absl::StatusOr<Tensor> TorchIssuer::NewStorage(const DeviceInfo& device,
                                               int64_t bytes) const {
  Transaction transaction(dispatcher_);
  FARHAND_ASSIGN_OR_RETURN(
      Link* const link,
      ReserveInstruction(transaction, device.worker, {},
                         /*data_bytes=*/0, /*new_handles=*/1));
  const uint64_t op_id = transaction.MintOpId();
  transaction.Batch(*link).Append(
      v1::TORCH_STORAGE, {op_id, device.index, static_cast<uint64_t>(bytes)});
  return tensors_.Issued(
      device, NewOwningHandle(dispatcher_, *link, device, op_id, {}));
}

absl::Status TorchIssuer::CheckStorage(const Tensor& storage) const {
  Transaction transaction(dispatcher_);
  return CheckStorageOn(transaction.links().Latest(HomeOf(storage).worker),
                        *HandleOf(storage));
}

absl::Status TorchIssuer::Issue(const DeviceInfo& device,
                                const TorchInstruction& instruction,
                                std::string_view data) const {
  Transaction transaction(dispatcher_);
  FARHAND_ASSIGN_OR_RETURN(
      Link* const link,
      ReserveInstruction(transaction, device.worker, instruction, data.size()));
  transaction.Batch(*link).AppendTorch(v1::TORCH, instruction.bytes, data,
                                       {data.size(), /*token=*/0});
  return absl::OkStatus();
}

absl::StatusOr<std::string> TorchIssuer::Ask(
    const DeviceInfo& device, const TorchInstruction& instruction) const {
  ClientLog& log = dispatcher_.log();
  const LoggedWait wait(log, "wait for PyTorch");
  AnswerPtr answer;
  WorkerPtr worker;
  {
    Transaction transaction(dispatcher_);
    FARHAND_ASSIGN_OR_RETURN(
        Link* const link,
        ReserveInstruction(transaction, device.worker, instruction));
    const uint64_t token = transaction.MintToken();
    transaction.Batch(*link).AppendTorch(v1::TORCH, instruction.bytes, "",
                                         {/*data_bytes=*/0, token});
    transaction.Flush(*link);
    answer = link->awaited().AddAnswer(token);
    worker = link->shared_worker();
  }
  FARHAND_RETURN_IF_ERROR(answer->Wait());
  const std::string& result = answer->result()->data();
  if (!result.empty())
    log.AddFetch(worker->name, /*id=*/0, std::ssize(result), log.Now());
  return result;
}

absl::Status TorchIssuer::Import(const TorchInstruction& instruction,
                                 const Tensor& tensor) const {
  const TensorHandle& handle = *HandleOf(tensor);
  if (!WasIssued(tensor)) return handle.status();
  Transaction transaction(dispatcher_);
  FARHAND_ASSIGN_OR_RETURN(
      Link* const link,
      ReserveInstruction(transaction, HomeOf(tensor).worker, instruction));
  transaction.Batch(*link).AppendTorch(v1::TORCH_IMPORT, instruction.bytes, "",
                                       {handle.id().word()});
  return absl::OkStatus();
}

absl::StatusOr<Tensor> TorchIssuer::Export(const DeviceInfo& cpu,
                                           const TorchInstruction& instruction,
                                           const TensorSpec& spec) const {
  FARHAND_RETURN_IF_ERROR(spec.Validate());
  Transaction transaction(dispatcher_);
  FARHAND_ASSIGN_OR_RETURN(
      Link* const link,
      ReserveInstruction(transaction, cpu.worker, instruction,
                         /*data_bytes=*/0, /*new_handles=*/1));
  const uint64_t op_id = transaction.MintOpId();
  std::vector<uint64_t> operands = {op_id, static_cast<uint64_t>(spec.dtype)};
  operands.insert(operands.end(), spec.shape.begin(), spec.shape.end());
  transaction.Batch(*link).AppendTorch(v1::TORCH_EXPORT, instruction.bytes, "",
                                       operands);
  return tensors_.Issued(cpu,
                         NewOwningHandle(dispatcher_, *link, cpu, op_id, spec));
}

}  // namespace farhand::internal
