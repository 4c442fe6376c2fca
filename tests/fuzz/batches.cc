#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/time/clock.h"
#include "ops/registry.h"
#include "proto/protocol.h"
#include "remote_mgr/handle_id.h"
#include "tensor/dtype_kind.h"
#include "tests/fuzz/targets.h"
#include "worker/worker.h"

namespace farhand::internal {
namespace {

// Reads bytes as a batch that is mostly well formed, so that it gets past the
// decoder to the ops' rules and kernels.
class BatchBuilder {
 public:
  explicit BatchBuilder(std::string_view input) : input_(input) {}

  bool done() const { return input_.empty(); }

  v1::RunRequest Next() {
    batch_.Clear();
    for (int choice = Byte() % 32; choice != 0; choice = Byte() % 32) {
      if (choice < 16) {
        AddOp();
      } else if (choice < 22) {
        AddReceive();
      } else if (choice < 23) {
        AddTorch();
      } else if (choice < 28) {
        Append(v1::RELEASE + Byte() % 8, {Recent(), Byte() % 3U, Byte()});
      } else if (choice < 29) {
        v1::Peer& peer = *batch_.add_peers();
        peer.set_slot(Byte() % 3);
        if (Byte() % 2 == 0) peer.mutable_session();
      } else if (choice < 30) {
        batch_.add_lost_peers()->set_slot(Byte() % 3);
      } else if (choice < 31) {
        Byte() % 2 == 0 ? batch_.add_entries(Number())
                        : Append(v1::PROFILE, {/*token=*/Byte(), Byte() % 7U});
      } else {
        (void)batch_.MergeFromString(Take(Byte()));
      }
    }
    for (v1::Peer& peer : *batch_.mutable_peers()) peer.clear_address();
    batch_.set_sequence(++sequence_);
    return batch_;
  }

 private:
  std::string_view Take(size_t size) {
    const std::string_view taken = input_.substr(0, size);
    input_.remove_prefix(taken.size());
    return taken;
  }
  uint8_t Byte() { return done() ? 0 : Take(1)[0]; }

  // Mostly small, and else at an edge.
  int64_t Number() {
    constexpr auto kEdges = std::to_array<int64_t>(
        {-1, -2, -3, 17, 300, 70'000, int64_t{1} << 31, int64_t{1} << 32,
         int64_t{1} << 45, int64_t{1} << 62, INT64_MAX, INT64_MIN});
    const uint8_t byte = Byte();
    return byte < 192 ? byte % 4 : kEdges[byte % kEdges.size()];
  }
  uint64_t Recent() { return HandleId(last_op_ - Byte() % 4).word(); }

  void Append(uint64_t kind, const std::vector<uint64_t>& operands) {
    batch_.add_entries(kind | operands.size() << kEntryKindBits);
    batch_.mutable_entries()->Add(operands.begin(), operands.end());
  }

  void AddReceive() {
    const DType dtype = kAllDTypes[Byte() % kAllDTypes.size()];
    std::vector<uint64_t> operands = {++last_op_, Byte() % 2U, 0,
                                      static_cast<uint64_t>(dtype)};
    uint64_t bytes = ByteWidth(dtype);
    for (int rank = Byte() % 4; rank > 0; --rank)
      bytes *= operands.emplace_back(Number());
    Append(v1::RECEIVE, operands);
    if (Byte() % 16 == 15) return;
    v1::Delivery& delivery = *batch_.add_deliveries();
    delivery.set_receive(last_op_);
    delivery.set_data(Take(std::min<uint64_t>(bytes, Byte() % 17)));
    delivery.mutable_data()->resize(std::min<uint64_t>(bytes, kMaxInlineBytes));
  }

  // The worker has no engine, but refuses these only once they are tasks.
  void AddTorch() {
    const uint64_t bytes = Byte() % 4;
    batch_.mutable_torch()->append(Take(bytes));
    const auto number = static_cast<uint64_t>(Number());
    switch (Byte() % 4) {
      case 0:
        return Append(v1::TORCH_STORAGE, {++last_op_, Byte() % 2U, number});
      case 1:
        return Append(v1::TORCH, {bytes, number, Byte()});
      case 2:
        return Append(v1::TORCH_IMPORT, {bytes, Recent()});
      default:
        return Append(v1::TORCH_EXPORT,
                      {bytes, ++last_op_, Byte() % 17U, number});
    }
  }

  void AddOp() {
    const OpDef& op = AllOps()[Byte() % AllOps().size()];
    Append(v1::DEFINE, {0, static_cast<uint64_t>(batch_.signatures_size())});
    v1::Signature& signature = *batch_.add_signatures();
    signature.set_op(op.name);
    for (const AttrDef& attr : op.attrs) {
      if (attr.required || Byte() % 2 == 1)
        SetAttr(attr, *signature.add_attrs());
    }
    std::vector<uint64_t> operands = {0, last_op_ + 1};
    for (int count = std::min(op.max_inputs, op.min_inputs + Byte() % 3);
         count > 0; --count)
      operands.push_back(Recent());
    ++last_op_;
    const int kind = Byte() % 8;
    if (kind < 6)
      return Append(kind == 3 ? v1::OP_AND_RELEASE : v1::OP, operands);
    operands.insert(operands.begin() + 2, {/*token=*/Byte(), Byte() % 4U});
    Append(v1::WRITE, operands);
  }

  void SetAttr(const AttrDef& definition, v1::Attr& attr) {
    attr.set_name(definition.name);
    switch (definition.type) {
      case AttrDef::Type::kBool:
        return attr.set_boolean(Byte() % 2 == 1);
      case AttrDef::Type::kInt:
        return attr.set_integer(Number());
      case AttrDef::Type::kScalar:
        return Byte() % 2 == 0
                   ? attr.set_integer(Number())
                   : attr.set_real(static_cast<double>(Number()) * 1e19);
      case AttrDef::Type::kReal:
        return attr.set_real(static_cast<double>(Number()));
      case AttrDef::Type::kDType:
        return attr.set_dtype(Byte() % 17);
      case AttrDef::Type::kInts:
        attr.mutable_integers();
        for (int count = Byte() % 5; count > 0; --count)
          attr.mutable_integers()->add_values(Number());
    }
  }

  std::string_view input_;
  v1::RunRequest batch_;
  uint64_t sequence_ = 0;
  uint64_t last_op_ = 0;
};

Worker& TheWorker() {
  static Worker* const kWorker =
      NewWorker({.threads = 1,
                 .devices = {.memory_limit = 1 << 20},
                 .lease = absl::ZeroDuration()},
                *new GrpcWorkerEnv(1, 1))
          ->release();
  return *kWorker;
}

}  // namespace

bool FuzzBatches(std::string_view input) {
  constexpr uint64_t kLastToken = 1 << 20;
  Worker& worker = TheWorker();
  const int64_t ops_before = worker.counters().ops_executed;
  const auto finished = std::make_shared<Completion>();
  const auto ended = std::make_shared<Completion>();
  const SinkPtr<v1::RunRequest> requests =
      worker.Run(MakeSink<v1::RunResponse>(
                     [finished](const v1::RunResponse& response) {
                       for (const v1::Answer& answer : response.answers()) {
                         if (answer.token() == kLastToken) finished->Finish();
                       }
                     },
                     [finished, ended](const absl::Status& /*status*/) {
                       finished->Finish();
                       ended->Finish();
                     }),
                 absl::InfiniteFuture());
  v1::RunRequest request;
  request.mutable_hello()->set_max_version(kMaxProtocolVersion);
  requests->Send(request);
  for (BatchBuilder builder(input); !builder.done();)
    requests->Send(request = builder.Next());

  // Gives the ops a moment, and then cancels what is endless or stuck.
  v1::RunRequest last;
  last.set_sequence(request.sequence() + 1);
  last.add_entries(v1::STATS | 1 << kEntryKindBits);
  last.add_entries(kLastToken);
  requests->Send(last);
  finished->Wait(absl::Now() + absl::Milliseconds(2)).IgnoreError();
  last.set_sequence(last.sequence() + 1);
  last.set_goodbye(true);
  requests->Send(last);
  CHECK(ended->Wait(absl::Now() + absl::Seconds(30)).ok()) << "it hangs";
  requests->Close(absl::OkStatus());
  const v1::Stats stats = worker.Report().stats();
  CHECK(stats.handles() == 0 && stats.bytes_in_use() == 0) << "it leaks";
  return worker.counters().ops_executed > ops_before;
}

}  // namespace farhand::internal
