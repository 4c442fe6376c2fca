// From a call to an op on one device, with inputs of the dtypes that it takes.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "client/op_origin.h"
#include "client/session_core.h"
#include "ops/promotion.h"
#include "ops/registry.h"
#include "ops/signature_codec.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

// What the wire would refuse, or could not carry.
absl::Status CheckSendable(const Attrs& attrs) {
  for (const auto& [name, value] : attrs) {
    if (const Shape* const list = std::get_if<Shape>(&value);
        list != nullptr && list->size() > kMaxRank) {
      return Invalid("attribute ", name, " has ", list->size(),
                     " values, above the limit of ", kMaxRank);
    }
  }
  return absl::OkStatus();
}

}  // namespace

Tensor SessionCore::Apply(std::string_view op, absl::Span<const Operand> inputs,
                          const Attrs& attrs) {
  for (const Operand& input : inputs) {
    const Tensor* const tensor = input.tensor();
    if (tensor == nullptr) continue;
    if (tensor->session_ == nullptr) return *tensor;
    absl::StatusOr<Tensors> outputs =
        tensor->session_->Call(op, inputs, attrs, nullptr);
    return outputs.ok() ? std::move(outputs->front())
                        : Refused(outputs.status());
  }
  return Refused(Invalid(op, ": at least one input must be a tensor"));
}

Tensor SessionCore::Fill(Shape shape, Scalar value, DType dtype,
                         const Device& device) {
  const absl::StatusOr<const DeviceInfo*> resolved = Resolve(device);
  return resolved.ok() ? FillOn(std::move(shape), value, dtype, **resolved)
                       : Refused(WithContext("fill", resolved.status()));
}

Tensor SessionCore::FillOn(Shape shape, Scalar value, DType dtype,
                           const DeviceInfo& device) {
  absl::StatusOr<Tensors> outputs =
      CallOn("fill", {},
             {{"shape", std::move(shape)}, {"value", value}, {"dtype", dtype}},
             &device);
  return outputs.ok() ? std::move(outputs->front()) : Refused(outputs.status());
}

absl::StatusOr<bool> SessionCore::TryUpdate(Tensor& target, std::string_view op,
                                            absl::Span<const Operand> others,
                                            const Attrs& attrs,
                                            WriteOptions write) {
  write.gives_up_input = target.handle_.use_count() == 1;
  absl::InlinedVector<Operand, 3> inputs = {target};
  inputs.insert(inputs.end(), others.begin(), others.end());
  FARHAND_ASSIGN_OR_RETURN(
      Tensors outputs,
      CallOn(op, inputs, attrs, target.device_, absl::InfinitePast(), &write));
  if (WasIssued(outputs[0])) {
    target = std::move(outputs[0]);
    return true;
  }
  // An input may itself have failed by a timeout.
  absl::Status error = outputs[0].status();
  if (absl::IsDeadlineExceeded(error) &&
      std::ranges::none_of(inputs, [&](const Operand& input) {
        return input.tensor()->status() == error;
      }))
    return false;
  return error;
}

Tensor SessionCore::Convert(const Operand& input, DType dtype,
                            const Device& device) {
  const absl::StatusOr<const DeviceInfo*> resolved = Resolve(device);
  if (!resolved.ok()) return Refused(resolved.status());
  if (input.tensor() != nullptr && input.tensor()->session_.get() != this)
    return Refused(Invalid("the tensors belong to different sessions"));
  return Materialize(input, dtype, **resolved);
}

absl::StatusOr<SessionCore::Tensors> SessionCore::Call(
    std::string_view name, absl::Span<const Operand> inputs, const Attrs& attrs,
    const Device* device, absl::Time deadline) {
  const absl::StatusOr<const DeviceInfo*> resolved =
      device != nullptr ? Resolve(*device) : nullptr;
  if (!resolved.ok()) return WithContext(name, resolved.status());
  return CallOn(name, inputs, attrs, *resolved, deadline);
}

absl::StatusOr<SessionCore::Tensors> SessionCore::CallOn(
    std::string_view name, absl::Span<const Operand> inputs, const Attrs& attrs,
    const DeviceInfo* wanted_device, absl::Time deadline,
    const WriteOptions* write) {
  absl::StatusOr<const OpDef*> known = FindOp(name);
  const bool custom = !known.ok() && IsCustomOpName(name);
  FARHAND_ASSIGN_OR_RETURN(const OpDef* const op,
                           custom ? CustomOpNamed(name) : std::move(known));
  for (const Operand& input : inputs) {
    if (input.tensor() == nullptr || input.tensor()->session_.get() == this)
      continue;
    if (input.tensor()->session_ == nullptr) return input.tensor()->status();
    return Invalid(name, ": its inputs belong to different sessions");
  }
  const DeviceInfo& device =
      wanted_device != nullptr ? *wanted_device : *DefaultDevice(inputs);

  // Everything is checked before anything is issued.
  const absl::InlinedVector<DType, 4> dtypes = OperandDTypes(*op, inputs);
  absl::InlinedVector<TensorSpec, 3> promoted;
  absl::InlinedVector<const TensorSpec*, 4> specs;
  promoted.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* const tensor = inputs[i].tensor();
    const bool as_is = tensor != nullptr && tensor->dtype() == dtypes[i];
    specs.push_back(
        as_is ? &tensor->handle_->spec()
              : &promoted.emplace_back(TensorSpec{
                    dtypes[i], tensor != nullptr ? tensor->shape() : Shape()}));
  }
  absl::Status checked = custom ? absl::OkStatus() : op->CheckAttrs(attrs);
  checked.Update(CheckSendable(attrs));
  absl::StatusOr<OutputSpecs> outputs =
      !checked.ok() ? checked
      : custom      ? InferOnWorker(*op, specs, attrs, device, deadline)
                    : op->Infer(specs, attrs);
  if (!outputs.ok()) return WithContext(name, outputs.status());

  absl::InlinedVector<Tensor, 2> temporaries;
  absl::InlinedVector<const TensorHandle*, 4> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* input = inputs[i].tensor();
    if (input == nullptr || input->device_ != &device ||
        input->dtype() != dtypes[i]) {
      input =
          &temporaries.emplace_back(Materialize(inputs[i], dtypes[i], device));
      if (input->session_ == nullptr) return WithContext(name, input->status());
    }
    if (custom) input = &temporaries.emplace_back(Packed(*input));
    operands.push_back(input->handle_.get());
    // The op will only pass that on, though a write may get past its target's.
    if (write == nullptr && !input->status().ok()) break;
  }
  absl::StatusOr<Dispatcher::Handles> handles = dispatcher_->IssueOp(
      device, SignatureKey(*op, device.index, attrs, OpOrigin::Current()),
      operands, *outputs, deadline, write);

  Tensors tensors;
  for (size_t i = 0; i < outputs->size(); ++i) {
    tensors.push_back(MakeTensor(
        device,
        handles.ok() ? absl::StatusOr<HandlePtr>(std::move((*handles)[i]))
                     : handles.status(),
        (*outputs)[i]));
    tensors.back().maybe_strided_ = op->view != nullptr && !op->may_copy;
  }
  return tensors;
}

absl::StatusOr<const OpDef*> SessionCore::CustomOpNamed(std::string_view name) {
  FARHAND_RETURN_IF_ERROR(CheckTensorName(name));
  MutexLock lock(mu_);
  const auto [entry, added] = custom_ops_.try_emplace(std::string(name));
  if (added) entry->second.name = entry->first;
  return &entry->second;
}

absl::StatusOr<OutputSpecs> SessionCore::InferOnWorker(const OpDef& op,
                                                       InputSpecs inputs,
                                                       const Attrs& attrs,
                                                       const DeviceInfo& device,
                                                       absl::Time deadline) {
  v1::Question question;
  v1::Question::Infer& infer = *question.mutable_infer();
  infer.mutable_signature()->set_op(op.name);
  for (const auto& [name, value] : attrs)
    FARHAND_RETURN_IF_ERROR(CheckTensorName(name));
  EncodeAttrs(attrs, *infer.mutable_signature());
  for (const TensorSpec* input : inputs)
    EncodeSpec(*input, *infer.add_inputs());
  FARHAND_ASSIGN_OR_RETURN(const AnswerPtr answer,
                           dispatcher_->AskToInfer(device.worker, question));
  if (const absl::Status status = answer->Wait(deadline); !status.ok())
    return absl::IsUnimplemented(status) ? WithContext(device.label(), status)
                                         : status;

  OutputSpecs outputs;
  for (const v1::Listed& output : answer->result()->listed()) {
    FARHAND_ASSIGN_OR_RETURN(outputs.emplace_back(), DecodeSpec(output));
  }
  if (outputs.empty() || outputs.size() > kMaxOutputs)
    return Invalid(device.label(), " says that it has ", outputs.size(),
                   " outputs");
  return outputs;
}

const DeviceInfo* SessionCore::DefaultDevice(
    absl::Span<const Operand> inputs) const {
  const DeviceInfo* first = nullptr;
  for (const Operand& input : inputs) {
    if (input.tensor() == nullptr) continue;
    if (!input.tensor()->shape().empty()) return input.tensor()->device_;
    if (first == nullptr) first = input.tensor()->device_;
  }
  return first != nullptr ? first : topology().devices.front().get();
}

absl::InlinedVector<DType, 4> SessionCore::OperandDTypes(
    const OpDef& op, absl::Span<const Operand> inputs) {
  absl::InlinedVector<DType, 4> dtypes;
  for (const Operand& input : inputs)
    dtypes.push_back(input.tensor() != nullptr ? input.tensor()->dtype()
                                               : DefaultDType(input.scalar()));
  if (op.operand_dtype == nullptr || std::ssize(inputs) <= op.first_promoted)
    return dtypes;

  // Promotion is not associative; as in NumPy, the highest kind leads. Numbers
  // come last, since they only ever raise the kind.
  const auto promoted = inputs.subspan(op.first_promoted);
  DType dtype = DType::kBool;
  for (const Operand& input : promoted) {
    if (input.tensor() != nullptr)
      dtype = std::ranges::max(dtype, input.tensor()->dtype(), {}, KindOf);
  }
  for (const Operand& input : promoted) {
    if (input.tensor() != nullptr)
      dtype = Promote(dtype, input.tensor()->dtype());
  }
  for (const Operand& input : promoted) {
    if (input.tensor() == nullptr) dtype = Promote(dtype, input.scalar());
  }
  std::fill(dtypes.begin() + op.first_promoted, dtypes.end(),
            op.operand_dtype(dtype));
  return dtypes;
}

Tensor SessionCore::Materialize(const Operand& input, DType dtype,
                                const DeviceInfo& device) {
  if (input.tensor() == nullptr)
    return FillOn({}, input.scalar(), dtype, device);
  // The mirror is of the tensor as it is, so that ops of any dtype share it.
  Tensor here = input.tensor()->device_ == &device
                    ? *input.tensor()
                    : Transfer(*input.tensor(), device, /*as_mirror=*/true);
  return here.dtype() == dtype ? here
                               : Apply("cast", {here}, {{"dtype", dtype}});
}

}  // namespace farhand::internal
