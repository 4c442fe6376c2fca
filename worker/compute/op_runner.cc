#include "worker/compute/op_runner.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/gpu_plugin.h"
#include "ops/registry.h"
#include "ops/signature_codec.h"
#include "worker/compute/number_input.h"

namespace farhand::internal {
namespace {

constexpr size_t kCpuLaunchesInFlight = 2;
// Enough that the GPU has more kernels queued while the news of a finished one
// travels back to the session.
constexpr size_t kGpuLaunchesInFlight = 512;

Kernel FindKernel(const KernelTable* table, const OpDef& op) {
  const std::string_view key = op.custom != nullptr ? kCustomOps : op.name;
  return table != nullptr && table->contains(key) ? table->at(key) : nullptr;
}

using SpecList = absl::InlinedVector<const TensorSpec*, 4>;

// Estimates the op's work, in element operations.
double Cost(const OpDef& op, InputSpecs inputs, const Attrs& attrs,
            const OutputSpecs& outputs) {
  if (op.cost != nullptr) return op.cost(inputs, attrs, outputs[0]);
  double elements = 0;
  for (const TensorSpec* input : inputs)
    elements += static_cast<double>(input->elements());
  for (const TensorSpec& output : outputs)
    elements += static_cast<double>(output.elements());
  return elements;
}

bool HasGpuKernel(const OpTask::Order& order) {
  const DType output = order.outputs[0]->spec().dtype;
  const Task::Inputs& inputs = order.needs.inputs;
  return order.signature->gpu_kernel != nullptr &&
         GpuKernelTakes(order.signature->op,
                        inputs.empty() ? output : inputs[0]->spec().dtype,
                        output);
}

absl::Status FirstFailure(const Task::Inputs& inputs) {
  for (const HandlePtr& input : inputs)
    FARHAND_RETURN_IF_ERROR(input->status());
  return absl::OkStatus();
}

}  // namespace

absl::Status OpRunner::Define(uint64_t slot, const v1::Signature& signature) {
  if (slot >= kSignatureSlots)
    return Invalid("signature slot ", slot, " is above the limit of ",
                   kSignatureSlots - 1);
  if (slot >= signatures_.size()) signatures_.resize(slot + 1, nullptr);
  signatures_[slot] = Resolve(signature);
  return absl::OkStatus();
}

absl::StatusOr<OpRunner::SignaturePtr> OpRunner::Resolve(
    const v1::Signature& signature) const {
  // The slot keeps its error, so a device that exists is not tried here: what
  // stops it now may have passed by the next op.
  if (std::cmp_greater_equal(signature.device(), session_.devices.size()))
    return session_.devices.ResourcesOf(signature.device()).status();
  const SessionDevice& device = session_.devices[signature.device()];
  const absl::StatusOr<const OpDef*> op =
      session_.worker.ops.Find(signature.op());
  if (!op.ok()) {
    return absl::UnimplementedError(
        absl::StrCat(device.label, ": ", op.status().message(),
                     ", which the client, Farhand ",
                     Quote(session_.hello.release()), ", asked for"));
  }

  OpSignature resolved = {**op,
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
  if (signature.has_number()) {
    absl::StatusOr<HandlePtr> number =
        NumberHandle(session_, resolved.op, signature.number(), device.place);
    FARHAND_RETURN_IF_ERROR(resolved.Blame(number.status()));
    resolved.number = *std::move(number);
    resolved.number_position = signature.number().position();
  }
  return std::make_shared<const OpSignature>(std::move(resolved));
}

absl::Status OpRunner::Submit(uint64_t slot, uint64_t op_id,
                              absl::Span<const uint64_t> inputs,
                              const WriteTerms* write) {
  OpTask::Order order = {.credit = Credit::ForOp(inputs.size())};
  absl::Status status = Check(slot, op_id, inputs, order);
  if (write != nullptr && status.ok() && order.outputs.size() != 1)
    status = Invalid("a write must have one output");
  if (write != nullptr && status.ok() &&
      order.needs.inputs[0] == order.signature->number)
    status = Invalid("a number cannot be written to");
  if (write != nullptr && !status.ok()) {
    absl::StatusOr<OpTask::Order> refusal = RefusalOf(status, op_id, inputs);
    status = refusal.status();
    if (refusal.ok()) order = *std::move(refusal);
  }
  if (!status.ok()) {
    return session_.handles.RefuseOp(op_id, order.credit, status);
  }

  FARHAND_RETURN_IF_ERROR(session_.handles.table().AddOutputs(order.outputs));
  // The op need not wait for its other inputs to pass a failure on.
  if (const absl::Status failure = FirstFailure(order.needs.inputs);
      !failure.ok() && write == nullptr) {
    for (const HandlePtr& output : order.outputs) output->Fail(failure);
    session_.executor.Skip(order.credit);
    return absl::OkStatus();
  }
  std::unique_ptr<OpTask> task =
      write != nullptr || order.signature->op.updates_first_input
          ? std::make_unique<WriteTask>(session_, std::move(order), write)
          : std::make_unique<OpTask>(session_, std::move(order));
  const absl::Span<const HandlePtr> outputs = task->outputs();
  session_.executor.Submit(std::move(task), outputs);
  return absl::OkStatus();
}

absl::Status OpRunner::Check(uint64_t slot, uint64_t op_id,
                             absl::Span<const uint64_t> inputs,
                             OpTask::Order& order) {
  if (slot >= signatures_.size() ||
      (signatures_[slot].ok() && *signatures_[slot] == nullptr)) {
    return Invalid("signature slot ", slot, " is not defined");
  }
  FARHAND_ASSIGN_OR_RETURN(order.signature, signatures_[slot]);
  const OpSignature& signature = *order.signature;
  const PlacePtr& place = signature.device.place;

  for (const uint64_t word : inputs) {
    absl::StatusOr<HandlePtr> input =
        session_.handles.Find(HandleId::FromWord(word));
    if (!input.ok()) return signature.Blame(input.status());
    if ((*input)->place() != place) {
      // The output of a refused op has only a dummy place and spec, so it also
      // ends up here. Pass its own error on.
      FARHAND_RETURN_IF_ERROR((*input)->status());
      return signature.Blame(
          Invalid("input ", (*input)->id(), " is on another device"));
    }
    order.needs.inputs.push_back(*std::move(input));
  }
  if (signature.number != nullptr) {
    order.needs.inputs.insert(
        order.needs.inputs.begin() +
            std::min(signature.number_position, inputs.size()),
        signature.number);
  }
  SpecList specs;
  for (const HandlePtr& input : order.needs.inputs)
    specs.push_back(&input->spec());
  absl::StatusOr<OutputSpecs> output_specs =
      signature.op.Infer(specs, signature.attrs);
  if (!output_specs.ok()) return signature.Blame(output_specs.status());
  order.cost = Cost(signature.op, specs, signature.attrs, *output_specs);
  for (TensorSpec& spec : *output_specs) {
    order.outputs.push_back(std::make_shared<TensorHandle>(
        HandleId(op_id, order.outputs.size()), std::move(spec), place));
  }
  return ChooseResources(order);
}

// The stand-in is an "assign" whose second input has failed with `error`.
absl::StatusOr<OpTask::Order> OpRunner::RefusalOf(
    const absl::Status& error, uint64_t op_id,
    absl::Span<const uint64_t> inputs) {
  const absl::StatusOr<HandlePtr> array =
      session_.handles.Find(HandleId::FromWord(inputs[0]));
  if (!array.ok()) return error;
  const PlacePtr& place = (*array)->place();
  const SessionDevice& device = session_.devices[place->device];
  if (place != device.place) return error;
  OpTask::Order order = {
      .signature = std::make_shared<OpSignature>(**FindOp("assign"), Attrs(),
                                                 device, nullptr, nullptr),
      .credit = Credit::ForOp(inputs.size()),
      .needs = {.inputs = {*array, TensorHandle::Failed(HandleId(0), error)}},
      .outputs = {std::make_shared<TensorHandle>(HandleId(op_id),
                                                 (*array)->spec(), place)}};
  FARHAND_RETURN_IF_ERROR(ChooseResources(order));
  return order;
}

absl::Status OpRunner::ChooseResources(OpTask::Order& order) {
  const OpDef& op = order.signature->op;
  const uint32_t device = order.signature->device.place->device;
  FARHAND_ASSIGN_OR_RETURN(const DeviceResources* resources,
                           session_.devices.ResourcesOf(device));
  const bool runs_kernel = op.view == nullptr || op.may_copy;
  if (runs_kernel) order.needs.memory = &resources->memory();

  order.on_host = runs_kernel && device != kCpuDevice && !HasGpuKernel(order);
  order.launches = order.on_host ? &launches_on_host_ : &launches_[device];
  if (order.launches->stream != nullptr) return absl::OkStatus();
  if (device != kCpuDevice && !order.on_host) {
    *order.launches = {resources->NextStream(), kGpuLaunchesInFlight};
    return absl::OkStatus();
  }
  // Each session gets its own CPU stream, which costs nothing. If sessions
  // shared a stream, one session's long op would hold up the others.
  FARHAND_ASSIGN_OR_RETURN(resources, session_.devices.ResourcesOf(kCpuDevice));
  *order.launches = {resources->stream()->NewCpuStreamOnSameThreads(),
                     order.on_host ? 1 : kCpuLaunchesInFlight};
  return absl::OkStatus();
}

}  // namespace farhand::internal
