#include "worker/op_runner.h"

#include <chrono>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/gpu_plugin.h"
#include "kernels/scratch.h"
#include "ops/signature_codec.h"
#include "worker/cpu_fallback.h"

namespace farhand::internal {
namespace {

// In element operations. Below this, waking another thread costs more than the
// op does.
constexpr double kInlineCost = 1 << 14;
constexpr int64_t kCostlyCopyBytes = 1 << 20;
constexpr int kCpuLaunchesInFlight = 2;
// Enough that the GPU need not wait for news of one to get the next.
constexpr int kGpuLaunchesInFlight = 512;

Kernel FindKernel(const KernelTable* table, const OpDef& op) {
  const std::string_view key = op.custom != nullptr ? kCustomOps : op.name;
  return table != nullptr && table->contains(key) ? table->at(key) : nullptr;
}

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
    return error.ok() ? error
                      : WithContext(
                            absl::StrCat(op.name, " on ", device.label, origin),
                            error);
  }

  const OpDef& op;
  Attrs attrs;
  const SessionDevice& device;
  Kernel cpu_kernel;   // Null for an op that is always a view.
  Kernel gpu_kernel;   // Null if there is none.
  std::string origin;  // Empty, or ", issued at ...".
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
        cost_(cost) {
    if (session().worker.options.observe_op) arrival_ = Clock::now();
  }

  const Outputs& outputs() const { return outputs_; }

  // Whether it is cheaper to wait for earlier launches, which may be all that
  // keeps it from writing in place, than to copy.
  bool PrefersIdleLane() const {
    return signature_->op.updates_first_input &&
           outputs_[0]->spec().bytes() >= kCostlyCopyBytes && !WritesInPlace();
  }

  // Returns false if it failed instead, and so is gone.
  bool Launch(Lane& lane) {
    if (!Prepare()) return false;
    &lane == &runner_.fallback_ ? LaunchOnCpu(lane) : LaunchOnDevice(lane);
    return true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string Name() const override {
    return absl::StrCat(outputs_[0]->id(), " (", signature_->op.name, " on ",
                        signature_->device.short_name, ")");
  }

  // For any thread to call.
  StatusCallback WhenDone(Lane& lane) {
    return [this, &lane, enter = session().enter](absl::Status status) {
      enter([this, &lane, status = std::move(status)] {
        --lane.in_flight;
        Publish(status);
        LaunchWaiting(lane);
      });
    };
  }

  void LaunchOnCpu(Lane& lane) {
    ++session().worker.counters->cpu_fallbacks;
    RunOnCpu(session(),
             {signature_->cpu_kernel, signature_->op.custom, signature_->attrs,
              device(), inputs(), results_},
             runner_.lanes_[kCpuDevice].stream,
             [this, done = WhenDone(lane)](const absl::Status& status) mutable {
               std::move(done)(signature_->Blame(status));
             });
  }

  void LaunchOnDevice(Lane& lane) {
    Stream::Work work = {
        .run =
            [this, helpers = on_gpu() ? nullptr : &lane.stream->threads()](
                internal::Launch* launch) {
              return RunKernel(launch, helpers);
            },
        .blame =
            [this](const absl::Status& error) {
              return signature_->Blame(error);
            }};
    for (const HandlePtr& input : inputs())
      work.reads.push_back(input->value()->buffer);
    for (const StridedTensor& result : results_)
      work.writes.push_back(result.buffer);
    const std::shared_ptr<Event> finished =
        lane.stream->Launch(std::move(work));
    // On a GPU, the next op can follow at once. Readers wait in WhenFilled().
    for (size_t i = 0; on_gpu() && i < outputs_.size(); ++i)
      outputs_[i]->SetValue(results_[i]);
    finished->OnResolved([finished, done = WhenDone(lane)]() mutable {
      std::move(done)(finished->result().status());
    });
  }

  void JoinQueue(Lane& lane) {
    lane.waiting.push_back(this);
    LaunchWaiting(lane);
  }

  bool on_gpu() const { return device() != kCpuDevice; }
  SessionState& session() const { return runner_.session_; }
  uint32_t device() const { return signature_->device.place->device; }

  int64_t BytesNeeded() const override {
    if (TryView().has_value()) return 0;
    int64_t bytes = ScratchBytes();
    if (WritesInPlace()) return bytes;
    for (const HandlePtr& output : outputs_) bytes += output->spec().bytes();
    return bytes;
  }

  // Once this is true it stays so, as nothing else can reach the input.
  bool WritesInPlace() const {
    if (!signature_->op.updates_first_input || inputs()[0].use_count() > 1)
      return false;
    const StridedTensor* const value = inputs()[0]->value();
    if (value == nullptr || value->buffer.use_count() > 1) return false;
    const Buffer& buffer = *value->buffer;
    return value->IsRowMajor() && !buffer.borrowed() &&
           (buffer.filled() == nullptr ||
            (buffer.filled()->resolved() && !buffer.filled()->failed()));
  }

  int64_t ScratchBytes() const {
    if (on_gpu() && !HasGpuKernel()) return 0;
    absl::InlinedVector<PlannedInput, 4> planned;
    for (const HandlePtr& input : inputs())
      planned.push_back({input->spec(), input->value()});
    return on_gpu()
               ? GpuScratchBytes(signature_->op.name, signature_->attrs,
                                 planned,
                                 session().worker.devices.workspace_limit())
               : CpuScratchBytes(signature_->op, signature_->attrs, planned);
  }

  void Start() override {
    if (std::optional<Layout> view = TryView()) {
      results_.push_back({outputs_[0]->spec(), *std::move(view),
                          inputs()[0]->value()->buffer});
      Publish(absl::OkStatus());
    } else if (!InheritedError().ok()) {
      Publish(InheritedError());
    } else if (on_gpu() && !HasGpuKernel()) {
      WhenFilled(session(), inputs(),
                 [this](const absl::Status& filled) { FallBack(filled); });
    } else if (on_gpu() || cost_ > kInlineCost) {
      JoinQueue(runner_.lanes_[device()]);
    } else if (Prepare()) {
      executor().Spend(cost_);
      Publish(signature_->Blame(RunKernel(nullptr, nullptr)));
    }
  }

  bool HasGpuKernel() const {
    const DType output = outputs_[0]->spec().dtype;
    return signature_->gpu_kernel != nullptr &&
           GpuKernelTakes(signature_->op,
                          inputs().empty() ? output : inputs()[0]->spec().dtype,
                          output);
  }

  void FallBack(const absl::Status& filled) {
    const absl::Status status =
        filled.ok() ? runner_.OpenLane(kCpuDevice) : filled;
    status.ok() ? JoinQueue(runner_.fallback_) : Publish(status);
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
    status.Update(session().Fault(device()));
    if (status.ok()) status = Allocate();
    if (status.ok()) return true;
    Publish(status);
    return false;
  }

  absl::Status Allocate() {
    if (!reservation().ok()) return signature_->Blame(reservation().status());
    if (WritesInPlace()) {
      results_.push_back(StridedTensor::RowMajor(outputs_[0]->spec(),
                                                 inputs()[0]->value()->buffer));
      results_[0].layout.offset = inputs()[0]->value()->layout.offset;
      return absl::OkStatus();
    }
    for (const HandlePtr& output : outputs_) {
      absl::StatusOr<BufferPtr> buffer =
          reservation()->Allocate(output->spec().bytes());
      if (!buffer.ok()) return signature_->Blame(buffer.status());
      results_.push_back(
          StridedTensor::RowMajor(output->spec(), *std::move(buffer)));
    }
    return absl::OkStatus();
  }

  // On any thread; nothing else changes the task meanwhile.
  absl::Status RunKernel(internal::Launch* launch, ThreadPool* helpers) {
    absl::InlinedVector<const StridedTensor*, 4> values;
    for (const HandlePtr& input : inputs()) values.push_back(input->value());
    FARHAND_ASSIGN_OR_RETURN(DeviceResources* const resources,
                             session().worker.devices.ForThisThread(device()));
    const Kernel kernel =
        on_gpu() ? signature_->gpu_kernel : signature_->cpu_kernel;
    if (!cancelled()) {
      FARHAND_RETURN_IF_ERROR(kernel(
          {signature_->attrs, values, results_, *resources, &*reservation(),
           launch, &cancelled(), helpers, signature_->op.custom}));
    }
    // If it was set in the meantime, the results may be unfinished.
    return cancelled() ? absl::CancelledError("cancelled") : absl::OkStatus();
  }

  void Publish(const absl::Status& status) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      status.ok() ? outputs_[i]->SetValue(std::move(results_[i]))
                  : outputs_[i]->Fail(status);
    }
    Count(status);
    Finish();
  }

  void Count(const absl::Status& status) const {
    const WorkerState& worker = session().worker;
    if (status.ok()) {
      ++worker.counters->ops_executed;
      if (worker.options.observe_op) {
        worker.options.observe_op(
            std::chrono::duration<double>(Clock::now() - arrival_).count());
      }
    } else if (cancelled()) {
      ++worker.counters->ops_cancelled;
    } else if (InheritedError().ok()) {
      worker.counters->Count(ErrorKind::kOp);
    }
  }

  OpRunner& runner_;
  const std::shared_ptr<const Signature> signature_;
  const Outputs outputs_;
  const double cost_;
  Clock::time_point arrival_;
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
  FARHAND_RETURN_IF_ERROR(session_.ResourcesOf(signature.device()).status());
  const SessionDevice& device = session_.devices[signature.device()];
  const absl::StatusOr<const OpDef*> op =
      session_.worker.ops.Find(signature.op());
  if (!op.ok()) {
    return absl::UnimplementedError(
        absl::StrCat(device.label, ": ", op.status().message(),
                     ", which the client, Farhand ",
                     Quote(session_.hello.release()), ", asked for"));
  }

  Signature resolved = {**op,
                        {},
                        device,
                        FindKernel(&CpuKernels(), **op),
                        FindKernel(session_.worker.gpu_kernels, **op)};
  if (!signature.origin().empty())
    resolved.origin =
        ", issued at " + Escape(signature.origin().substr(0, kMaxNameBytes));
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

  FARHAND_ASSIGN_OR_RETURN(DeviceResources* const resources,
                           session_.ResourcesOf(place->device));
  if (op.view == nullptr || op.may_copy) needs.memory = &resources->memory();
  FARHAND_RETURN_IF_ERROR(OpenLane(place->device));

  OpTask::Outputs outputs;
  for (TensorSpec& spec : *output_specs) {
    outputs.push_back(std::make_shared<TensorHandle>(
        HandleId(op_id, outputs.size()), std::move(spec), place));
  }
  FARHAND_RETURN_IF_ERROR(session_.handles->AddOutputs(outputs));
  auto task = std::make_unique<OpTask>(
      *this, std::move(signature), Credit::ForOp(inputs.size()),
      std::move(needs), std::move(outputs), cost);
  const absl::Span<const HandlePtr> made = task->outputs();
  session_.executor.Submit(std::move(task), made);
  return absl::OkStatus();
}

absl::Status OpRunner::OpenLane(uint32_t device) {
  Lane& lane = lanes_[device];
  if (lane.stream == nullptr) {
    FARHAND_ASSIGN_OR_RETURN(const DeviceResources* const resources,
                             session_.ResourcesOf(device));
    lane.stream = resources->NextStream();
    lane.capacity =
        device == kCpuDevice ? kCpuLaunchesInFlight : kGpuLaunchesInFlight;
  }
  return absl::OkStatus();
}

void OpRunner::LaunchWaiting(Lane& lane) {
  while (!lane.waiting.empty() && lane.in_flight < lane.capacity) {
    OpTask* const task = lane.waiting.front();
    if (lane.in_flight > 0 && task->PrefersIdleLane()) return;
    lane.waiting.pop_front();
    if (task->Launch(lane)) ++lane.in_flight;
  }
}

}  // namespace farhand::internal
