#include "worker/session/batch_interpreter.h"

#include <array>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "ops/signature_codec.h"
#include "worker/session/stats_task.h"
#include "worker/transfer/local_copy.h"
#include "worker/transfer/read_tasks.h"

namespace farhand::internal {
namespace {

// Bounds the unfinished tasks, including those that the window does not count,
// such as watches and fetches.
constexpr int64_t kMaxTasks = 1 << 20;

// The fewest operands that an entry may have, indexed by v1::EntryKind.
constexpr auto kFewestOperands = std::to_array<size_t>(
    {0, 2, 2, 1, 4, 3, 1, 2, 1, 3, 1, 3, 2, 4, 1, 5, 3, 3, 2, 3, 2});
static_assert(kFewestOperands.size() == v1::EntryKind_ARRAYSIZE);

}  // namespace

absl::Status BatchInterpreter::Apply(v1::RunRequest& batch) {
  if (batch.sequence() != 0) {
    if (batch.sequence() != last_sequence_ + 1)
      return Invalid("batch ", batch.sequence(), " came after batch ",
                     last_sequence_);
    ++last_sequence_;
    for (const v1::Peer& peer : batch.peers())
      RejectUnlessOk(outbox_.AddPeer(peer));
    torch_bytes_ = batch.torch();
    FARHAND_RETURN_IF_ERROR(ApplyEntries(batch));
    torch_.Submit();
    if (const int64_t limit = session_.worker.options.max_handles;
        session_.handles.table().size() > limit) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the client overran its limit of ", limit, " handles"));
    }
    inbox_.Reached(last_op_id_);
    for (v1::Delivery& delivery : *batch.mutable_deliveries())
      RejectUnlessOk(
          inbox_.Deliver(std::move(delivery), Inbox::Origin::kClient));
    for (const v1::LostPeer& lost : batch.lost_peers()) {
      inbox_.Fail(lost.slot(), DecodeError(lost.error()));
      outbox_.RemovePeer(lost.slot());
    }
  }
  session_.replier.Acknowledge(last_sequence_);
  return absl::OkStatus();
}

absl::Status BatchInterpreter::ApplyEntries(const v1::RunRequest& batch) {
  Executor& executor = session_.executor;
  for (Operands rest = batch.entries(); !rest.empty();) {
    const int kind = static_cast<uint8_t>(rest[0]);
    const uint64_t count = rest[0] >> kEntryKindBits;
    rest.remove_prefix(1);
    if (count > rest.size()) {
      RejectUnlessOk(Invalid("an entry claims ", count,
                             " operands, but its batch has ", rest.size(),
                             " left"));
      break;
    }
    RejectUnlessOk(ApplyEntry(kind, rest.first(count), batch));
    rest.remove_prefix(count);

    // Running each op before reading the next lets a chain reuse warm memory.
    executor.Advance();
    if (!executor.unfinished().FitsIn(kWindow) ||
        executor.num_tasks() > kMaxTasks) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the client overran its window: ", executor.num_tasks(),
                       " entries are unfinished"));
    }
  }
  return absl::OkStatus();
}

absl::Status BatchInterpreter::ApplyEntry(int kind, Operands operands,
                                          const v1::RunRequest& batch) {
  if (kind == 0 || !v1::EntryKind_IsValid(kind))
    return Invalid("unknown entry kind ", kind);
  if (operands.size() < kFewestOperands[kind]) {
    return Invalid(v1::EntryKind_Name(kind), " takes at least ",
                   kFewestOperands[kind], " operands, not ", operands.size());
  }
  // Tasks must stand in the order of their entries.
  if (kind != v1::TORCH && kind != v1::TORCH_STORAGE && kind != v1::RELEASE)
    torch_.Submit();
  switch (kind) {
    case v1::DEFINE:
      return Define(operands, batch);
    case v1::OP:
      return Op(operands);
    case v1::OP_AND_RELEASE:  // The op cannot start before Advance().
      FARHAND_RETURN_IF_ERROR(Op(operands));
      return Release(operands[2]);
    case v1::WRITE:
      return Write(operands);
    case v1::RELEASE:
      return Release(operands[0]);
    case v1::RECEIVE:
      return Receive(operands);
    case v1::SEND:
      return outbox_.Send(Find(operands[0]), operands[1], operands[2]);
    case v1::END_SEND:
      outbox_.EndSend(operands[0]);
      break;
    case v1::COPY:
      FARHAND_RETURN_IF_ERROR(Claim(operands[0], Credit::ForOp(1)));
      return SubmitLocalCopy(session_, operands[0], Find(operands[1]),
                             operands[2]);
    case v1::WATCH:
      SubmitWatch(session_, Find(operands[0]));
      break;
    case v1::FETCH:
      SubmitFetch(session_, Find(operands[0]), operands[1]);
      break;
    case v1::STATS:
      SubmitStats(session_, operands[0]);
      break;
    case v1::ASK:
      if (std::cmp_greater_equal(operands[1], batch.questions_size()))
        return Invalid("the batch has no question ", operands[1]);
      return questions_.Ask(operands[0],
                            batch.questions(static_cast<int>(operands[1])));
    case v1::ATTACH:
      return Attach(operands);
    case v1::FORGET:
      return questions_.Forget(operands[0]);
    case v1::TORCH_STORAGE:
      FARHAND_RETURN_IF_ERROR(Claim(operands[0], Credit::ForTorch(0)));
      return torch_.Declare(operands[0], operands[1], operands[2]);
    case v1::TORCH:
    case v1::TORCH_IMPORT:
    case v1::TORCH_EXPORT:
      return Torch(kind, operands);
    case v1::PROFILE:
      return profiles_.Apply(operands[0], operands[1]);
    default:
      break;
  }
  return absl::OkStatus();
}

void BatchInterpreter::RejectUnlessOk(const absl::Status& status) {
  if (status.ok()) return;
  session_.worker.counters->Count(ErrorKind::kProtocol);
  session_.replier.Reject(status);
}

absl::Status BatchInterpreter::Define(Operands operands,
                                      const v1::RunRequest& batch) {
  if (std::cmp_greater_equal(operands[1], batch.signatures_size()))
    return Invalid("the batch has no signature ", operands[1]);
  return ops_.Define(operands[0],
                     batch.signatures(static_cast<int>(operands[1])));
}

absl::Status BatchInterpreter::Op(Operands operands) {
  const Operands inputs = operands.subspan(2);
  FARHAND_RETURN_IF_ERROR(Claim(operands[1], Credit::ForOp(inputs.size())));
  return ops_.Submit(operands[0], operands[1], inputs);
}

absl::Status BatchInterpreter::Attach(Operands operands) {
  FARHAND_RETURN_IF_ERROR(Claim(operands[0], Credit::ForOp(0)));
  std::optional<RowChoice> rows;
  if (operands.size() >= 7) {
    rows = RowChoice{operands[4], operands[5], operands[6]};
  } else if (operands.size() > 4) {
    return session_.handles.RefuseCopy(
        operands[0], Credit::ForOp(0),
        Invalid("ATTACH takes 4 or 7 operands, not ", operands.size()));
  }
  return questions_.Attach(operands[0], operands[1], operands[2], operands[3],
                           rows);
}

absl::Status BatchInterpreter::Write(Operands operands) {
  const uint64_t flags = operands[3];
  const Operands inputs = operands.subspan(4);
  FARHAND_RETURN_IF_ERROR(Claim(operands[1], Credit::ForOp(inputs.size())));
  const WriteTerms terms = {operands[2], (flags & v1::FORGET_REFUSAL) != 0};
  FARHAND_RETURN_IF_ERROR(
      ops_.Submit(operands[0], operands[1], inputs, &terms));
  return (flags & v1::RELEASE_FIRST_INPUT) != 0 ? Release(inputs[0])
                                                : absl::OkStatus();
}

absl::Status BatchInterpreter::Release(uint64_t word) {
  const HandleId id = HandleId::FromWord(word);
  torch_.Releasing(id);
  const absl::Status deleted = session_.handles.Release(id);
  // Of a refused op's outputs, only the first is in the table. So it is no
  // error if a later output is missing.
  return id.output() > 0 && id.op() <= last_op_id_ ? absl::OkStatus() : deleted;
}

absl::Status BatchInterpreter::Receive(Operands operands) {
  absl::StatusOr<TensorSpec> spec =
      DecodeSpec(operands[3], Shape(operands.begin() + 4, operands.end()));
  FARHAND_RETURN_IF_ERROR(
      Claim(operands[0], Credit::ForReceive(spec.ok() ? spec->bytes() : 0)));
  return inbox_.Expect(operands[0], operands[1], operands[2], std::move(spec));
}

absl::Status BatchInterpreter::Torch(int kind, Operands operands) {
  FARHAND_ASSIGN_OR_RETURN(const std::string_view instruction,
                           TakeTorchBytes(operands[0]));
  if (kind == v1::TORCH_EXPORT) {
    FARHAND_RETURN_IF_ERROR(
        Claim(operands[1], Credit::ForTorch(instruction.size())));
    return torch_.Export(
        instruction, operands[1],
        DecodeSpec(operands[2], Shape(operands.begin() + 3, operands.end())));
  }
  if (kind == v1::TORCH_IMPORT) {
    torch_.Import(instruction, Find(operands[1]));
    return absl::OkStatus();
  }
  FARHAND_ASSIGN_OR_RETURN(const std::string_view data,
                           TakeTorchBytes(operands[1]));
  torch_.Instruct(instruction, data, operands[2]);
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> BatchInterpreter::TakeTorchBytes(
    uint64_t count) {
  if (count > torch_bytes_.size()) {
    return Invalid("an entry claims ", count, " bytes, but its batch has ",
                   torch_bytes_.size(), " left");
  }
  const std::string_view taken = torch_bytes_.substr(0, count);
  torch_bytes_.remove_prefix(count);
  return taken;
}

absl::Status BatchInterpreter::Claim(uint64_t op_id, Credit credit) {
  if (op_id > last_op_id_ && op_id <= HandleId::kMaxOp) {
    last_op_id_ = op_id;
    return absl::OkStatus();
  }
  session_.executor.Skip(credit);
  if (op_id > last_op_id_) return Invalid("op id ", op_id, " is too large");
  return absl::AlreadyExistsError(absl::StrCat(
      "op id ", op_id, " is a duplicate or out of order: the last was ",
      last_op_id_));
}

HandlePtr BatchInterpreter::Find(uint64_t word) const {
  const HandleId id = HandleId::FromWord(word);
  absl::StatusOr<HandlePtr> handle = session_.handles.Find(id);
  return handle.ok() ? *std::move(handle)
                     : TensorHandle::Failed(id, handle.status());
}

}  // namespace farhand::internal
