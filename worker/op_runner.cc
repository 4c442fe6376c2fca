#include "worker/op_runner.h"

#include <optional>
#include <utility>

#include "base/errors.h"
#include "kernels/cpu/cpu_kernels.h"
#include "ops/registry.h"
#include "ops/signature_codec.h"

namespace farhand::internal {
namespace {

// In element operations. Below this, waking another thread costs more than the
// op does.
constexpr double kInlineCost = 1 << 14;
constexpr int kLaunchesInFlight = 2;

using SpecList = absl::InlinedVector<const TensorSpec*, 4>;

double Cost(const OpDef& op, InputSpecs inputs, const OutputSpecs& outputs) {
  if (op.cost != nullptr) return op.cost(inputs, outputs[0]);
  double elements = 0;
  for (const TensorSpec* input : inputs)
    elements += static_cast<double>(input->elements());
  for (const TensorSpec& output : outputs)
    elements += static_cast<double>(output.elements());
  return elements;
}

}  // namespace

struct OpRunner::Signature {
  absl::Status Blame(const absl::Status& error) const {
    return WithContext(absl::StrCat(op.name, " on ", device.label), error);
  }

  const OpDef& op;
  Attrs attrs;
  const SessionDevice& device;
  Kernel kernel;  // Null for an op that is always a view.
};

class OpRunner::OpTask final : public Task {
 public:
  using Outputs = absl::InlinedVector<HandlePtr, 1>;

  OpTask(OpRunner& runner, std::shared_ptr<const Signature> signature,
         Credit credit, Needs needs, Outputs outputs, double cost)
      : Task(credit, std::move(needs)),
        runner_(runner),
        signature_(std::move(signature)),
        outputs_(std::move(outputs)),
        cost_(cost) {}

  // Returns false if it failed instead, and so is gone.
  bool Launch(Lane& lane) {
    if (!Prepare()) return false;
    Stream::Work work = {.run = [this] { return RunKernel(); }};
    for (const HandlePtr& input : inputs())
      work.reads.push_back(input->value()->buffer);
    for (const StridedTensor& result : results_)
      work.writes.push_back(result.buffer);
    const std::shared_ptr<Event> finished =
        lane.stream->Launch(std::move(work));
    finished->OnResolved([this, &lane, finished, enter = session().enter] {
      enter([this, &lane, finished] {
        --lane.in_flight;
        Publish(finished->result().status());
        LaunchWaiting(lane);
      });
    });
    return true;
  }

 private:
  SessionState& session() const { return runner_.session_; }
  uint32_t device() const { return signature_->device.place->device; }

  int64_t BytesNeeded() const override {
    if (TryView().has_value()) return 0;
    int64_t bytes = 0;
    for (const HandlePtr& output : outputs_) bytes += output->spec().bytes();
    return bytes;
  }

  void Start() override {
    if (std::optional<Layout> view = TryView()) {
      results_.push_back({outputs_[0]->spec(), *std::move(view),
                          inputs()[0]->value()->buffer});
      Publish(absl::OkStatus());
    } else if (cost_ > kInlineCost && InheritedError().ok()) {
      Lane& lane = runner_.lanes_[device()];
      lane.waiting.push_back(this);
      LaunchWaiting(lane);
    } else if (Prepare()) {
      executor().Spend(cost_);
      Publish(RunKernel());
    }
  }

  std::optional<Layout> TryView() const {
    if (signature_->op.view == nullptr || inputs()[0]->value() == nullptr)
      return std::nullopt;
    return signature_->op.view(*inputs()[0]->value(), signature_->attrs,
                               outputs_[0]->spec());
  }

  // Allocates the results. Returns false if it failed instead, and so is gone.
  bool Prepare() {
    absl::Status status = InheritedError();
    if (status.ok()) status = Allocate();
    if (status.ok()) return true;
    Publish(status);
    return false;
  }

  absl::Status Allocate() {
    if (!reservation().ok()) return signature_->Blame(reservation().status());
    for (const HandlePtr& output : outputs_) {
      absl::StatusOr<BufferPtr> buffer =
          reservation()->Allocate(output->spec().bytes());
      if (!buffer.ok()) return signature_->Blame(buffer.status());
      results_.push_back(
          StridedTensor::RowMajor(output->spec(), *std::move(buffer)));
    }
    return absl::OkStatus();
  }

  // On any thread; nothing else touches the task meanwhile.
  absl::Status RunKernel() const {
    absl::InlinedVector<const StridedTensor*, 4> values;
    for (const HandlePtr& input : inputs()) values.push_back(input->value());
    FARHAND_ASSIGN_OR_RETURN(DeviceResources* const resources,
                             session().worker.devices.ForThisThread(device()));
    const absl::Status status =
        signature_->kernel({signature_->attrs, values, results_, *resources});
    return status.ok() ? status : signature_->Blame(status);
  }

  void Publish(const absl::Status& status) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      status.ok() ? outputs_[i]->SetValue(std::move(results_[i]))
                  : outputs_[i]->Fail(status);
    }
    if (status.ok()) ++session().worker.counters->ops_executed;
    Finish();
  }

  OpRunner& runner_;
  const std::shared_ptr<const Signature> signature_;
  const Outputs outputs_;
  const double cost_;
  absl::InlinedVector<StridedTensor, 1> results_;
};

absl::Status OpRunner::Define(uint64_t slot, const v1::Signature& signature) {
  if (slot >= kSignatureSlots)
    return Invalid("signature slot ", slot, " is above the limit of ",
                   kSignatureSlots - 1);
  if (slot >= signatures_.size()) signatures_.resize(slot + 1, nullptr);
  signatures_[slot] = Resolve(signature);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const OpRunner::Signature>> OpRunner::Resolve(
    const v1::Signature& signature) const {
  FARHAND_RETURN_IF_ERROR(
      session_.worker.devices.ForThisThread(signature.device()).status());
  const SessionDevice& device = session_.devices[signature.device()];
  const absl::StatusOr<const OpDef*> op = FindOp(signature.op());
  if (!op.ok()) return WithContext(device.label, op.status());

  const auto kernel = CpuKernels().find((*op)->name);
  Signature resolved = {
      **op,
      {},
      device,
      kernel == CpuKernels().end() ? nullptr : kernel->second};
  absl::StatusOr<Attrs> attrs = DecodeAttrs(signature);
  FARHAND_RETURN_IF_ERROR(resolved.Blame(
      attrs.ok() ? resolved.op.CheckAttrs(*attrs) : attrs.status()));
  resolved.attrs = *std::move(attrs);
  return std::make_shared<const Signature>(std::move(resolved));
}

absl::Status OpRunner::Submit(uint64_t slot, uint64_t op_id,
                              absl::Span<const uint64_t> inputs) {
  absl::Status status = TrySubmit(slot, op_id, inputs);
  if (status.ok()) return status;
  session_.executor.Skip(Credit::ForOp(inputs.size()));
  return session_.handles->Add(
      TensorHandle::Failed(HandleId(op_id), std::move(status)));
}

absl::Status OpRunner::TrySubmit(uint64_t slot, uint64_t op_id,
                                 absl::Span<const uint64_t> inputs) {
  if (slot >= signatures_.size() ||
      (signatures_[slot].ok() && *signatures_[slot] == nullptr)) {
    return Invalid("signature slot ", slot, " is not defined");
  }
  FARHAND_ASSIGN_OR_RETURN(std::shared_ptr<const Signature> signature,
                           signatures_[slot]);
  const OpDef& op = signature->op;
  const PlacePtr& place = signature->device.place;

  Task::Needs needs;
  SpecList specs;
  for (const uint64_t word : inputs) {
    absl::StatusOr<HandlePtr> input =
        session_.handles->Get(HandleId::FromWord(word));
    if (!input.ok()) return signature->Blame(input.status());
    FARHAND_RETURN_IF_ERROR((*input)->status());
    if ((*input)->place() != place)
      return signature->Blame(
          Invalid("input ", (*input)->id(), " is on another device"));
    specs.push_back(&(*input)->spec());
    needs.inputs.push_back(*std::move(input));
  }
  absl::StatusOr<OutputSpecs> output_specs = op.Infer(specs, signature->attrs);
  if (!output_specs.ok()) return signature->Blame(output_specs.status());
  const double cost = Cost(op, specs, *output_specs);

  FARHAND_ASSIGN_OR_RETURN(
      DeviceResources* const resources,
      session_.worker.devices.ForThisThread(place->device));
  if (op.view == nullptr || op.may_copy) needs.memory = &resources->memory();
  if (Lane& lane = lanes_[place->device]; lane.stream == nullptr)
    lane.stream = resources->NextStream();

  OpTask::Outputs outputs;
  for (TensorSpec& spec : *output_specs) {
    outputs.push_back(std::make_shared<TensorHandle>(
        HandleId(op_id, outputs.size()), std::move(spec), place));
  }
  FARHAND_RETURN_IF_ERROR(session_.handles->AddOutputs(outputs));
  session_.executor.Submit(std::make_unique<OpTask>(
      *this, std::move(signature), Credit::ForOp(inputs.size()),
      std::move(needs), std::move(outputs), cost));
  return absl::OkStatus();
}

void OpRunner::LaunchWaiting(Lane& lane) {
  while (!lane.waiting.empty() && lane.in_flight < kLaunchesInFlight) {
    OpTask* const task = lane.waiting.front();
    lane.waiting.pop_front();
    if (task->Launch(lane)) ++lane.in_flight;
  }
}

}  // namespace farhand::internal
