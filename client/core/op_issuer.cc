#include "client/core/op_issuer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "base/op_origin.h"
#include "base/version.h"
#include "client/stream/transaction.h"
#include "ops/placement.h"
#include "ops/promotion.h"
#include "ops/registry.h"
#include "ops/signature_codec.h"

namespace farhand::internal {
namespace {

// Refuses attributes that the worker would refuse, or the wire could not carry.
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

const DeviceInfo& ChooseDevice(absl::Span<const Operand> inputs,
                               const Topology& topology) {
  const Operand* const anchor =
      PlacementAnchor(inputs, [](const Operand& input) {
        const Tensor* const tensor = TensorOf(input);
        return tensor != nullptr ? &HandleOf(*tensor)->spec().shape : nullptr;
      });
  return anchor != nullptr ? HomeOf(*TensorOf(*anchor))
                           : *topology.devices.front();
}

// The number in a call such as `x + 1`, which needs no "fill" op of its own.
// One that its dtype cannot hold is left for that op to refuse.
std::optional<NumberInput> SoleNumber(const OpDef& op,
                                      absl::Span<const Operand> inputs,
                                      absl::Span<const DType> dtypes) {
  if (!op.combines_elements ||
      (TensorOf(inputs[0]) == nullptr) == (TensorOf(inputs[1]) == nullptr))
    return std::nullopt;
  const uint32_t position = TensorOf(inputs[0]) == nullptr ? 0 : 1;
  const NumberInput number = {position, dtypes[position],
                              TensorAccess::scalar(inputs[position])};
  if (!(*FindOp("fill"))->Infer({}, number.FillAttrs()).ok())
    return std::nullopt;
  return number;
}

Tensor FirstOrRefused(absl::StatusOr<Tensors> outputs) {
  return outputs.ok() ? std::move(outputs->front())
                      : TensorAccess::Refused(outputs.status());
}

// The worker may not know a failed input, so its error is passed on here. The
// exception is the target of a write that failed because an earlier write was
// refused: the worker still has the array's value in that handle.
absl::Status CheckInputs(const Link& link,
                         absl::Span<const TensorHandle* const> inputs,
                         bool is_write) {
  for (const TensorHandle* const input : inputs) {
    absl::Status status = input->status();
    if (status.ok()) continue;
    const bool keeps_value = is_write && input == inputs[0] &&
                             link.Holds(*input) && WriteTokenOf(status) != 0;
    if (!keeps_value) return status;
  }
  return absl::OkStatus();
}

}  // namespace

absl::InlinedVector<DType, 4> OperandDTypes(const OpDef& op,
                                            absl::Span<const Operand> inputs) {
  absl::InlinedVector<DType, 4> dtypes;
  absl::InlinedVector<DType, 4> of_tensors;
  absl::InlinedVector<DType, 4> of_numbers;
  for (const Operand& input : inputs) {
    const Tensor* const tensor = TensorOf(input);
    const DType dtype = tensor != nullptr
                            ? HandleOf(*tensor)->spec().dtype
                            : DefaultDType(TensorAccess::scalar(input));
    if (std::ssize(dtypes) >= op.first_promoted)
      (tensor != nullptr ? of_tensors : of_numbers).push_back(dtype);
    dtypes.push_back(dtype);
  }
  if (op.operand_dtype != nullptr && std::ssize(inputs) > op.first_promoted) {
    std::fill(dtypes.begin() + op.first_promoted, dtypes.end(),
              op.operand_dtype(CommonDType(of_tensors, of_numbers)));
  }
  return dtypes;
}

// ---- From a call to an entry ----

absl::StatusOr<Tensors> OpIssuer::Call(std::string_view op,
                                       absl::Span<const Operand> inputs,
                                       const Attrs& attrs, const Device* device,
                                       absl::Time deadline) {
  const absl::StatusOr<const DeviceInfo*> resolved =
      device != nullptr ? members_.Resolve(*device) : nullptr;
  if (!resolved.ok()) return WithContext(op, resolved.status());
  return CallOn(op, inputs, attrs, *resolved, deadline);
}

absl::StatusOr<Tensors> OpIssuer::CallOn(
    std::string_view name, absl::Span<const Operand> inputs, const Attrs& attrs,
    const DeviceInfo* wanted_device, absl::Time deadline, const Write* write) {
  absl::StatusOr<const OpDef*> known = FindOp(name);
  const bool custom = !known.ok() && IsCustomOpName(name);
  FARHAND_ASSIGN_OR_RETURN(const OpDef* const op,
                           custom ? custom_ops_.Find(name) : std::move(known));
  for (const Operand& input : inputs) {
    const Tensor* const tensor = TensorOf(input);
    if (tensor == nullptr || tensors_.Made(*tensor)) continue;
    if (WasRefused(*tensor)) return HandleOf(*tensor)->status();
    return Invalid(name, ": its inputs belong to different sessions");
  }
  const DeviceInfo& device = wanted_device != nullptr
                                 ? *wanted_device
                                 : ChooseDevice(inputs, members_.topology());

  // The rule comes first, so that a refused call has issued no cast or copy.
  const absl::InlinedVector<DType, 4> dtypes = OperandDTypes(*op, inputs);
  absl::StatusOr<OutputSpecs> outputs =
      InferOutputs(*op, custom, inputs, dtypes, attrs, device, deadline);
  if (!outputs.ok()) return WithContext(name, outputs.status());

  std::optional<NumberInput> number = SoleNumber(*op, inputs, dtypes);
  absl::InlinedVector<Tensor, 2> temporaries;
  absl::InlinedVector<const TensorHandle*, 4> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (number.has_value() && i == number->position) continue;
    const Tensor* input = TensorOf(inputs[i]);
    if (input == nullptr || &HomeOf(*input) != &device ||
        HandleOf(*input)->spec().dtype != dtypes[i]) {
      input =
          &temporaries.emplace_back(ConvertOn(inputs[i], dtypes[i], device));
      if (WasRefused(*input))
        return WithContext(name, HandleOf(*input)->status());
    }
    if (custom) input = &temporaries.emplace_back(Packed(*input));
    operands.push_back(HandleOf(*input).get());
    // The op will only pass this error on, so the other inputs are not needed.
    // A write is different: it may go on from a target that has failed.
    if (write == nullptr && !operands.back()->status().ok()) break;
  }
  if (number.has_value() && !TakesNumbers(device)) {
    temporaries.push_back(FillOn({}, number->value, number->dtype, device));
    operands.insert(operands.begin() + number->position,
                    HandleOf(temporaries.back()).get());
    number.reset();
  }
  const SignatureKey signature(*op, device.index, attrs, OpOrigin::Current(),
                               number.has_value() ? &*number : nullptr);
  absl::StatusOr<Handles> handles =
      AppendOp(device, signature, operands, *outputs, deadline, write);

  const bool maybe_strided = op->view != nullptr && !op->may_copy;
  Tensors results;
  for (size_t i = 0; i < outputs->size(); ++i) {
    results.push_back(
        handles.ok()
            ? tensors_.Issued(device, std::move((*handles)[i]), maybe_strided)
            : tensors_.Failed(device, (*outputs)[i], handles.status(),
                              maybe_strided));
  }
  return results;
}

absl::StatusOr<OutputSpecs> OpIssuer::InferOutputs(
    const OpDef& op, bool custom, absl::Span<const Operand> inputs,
    absl::Span<const DType> dtypes, const Attrs& attrs,
    const DeviceInfo& device, absl::Time deadline) {
  if (!custom) FARHAND_RETURN_IF_ERROR(op.CheckAttrs(attrs));
  FARHAND_RETURN_IF_ERROR(CheckSendable(attrs));
  absl::InlinedVector<TensorSpec, 3> after_cast;
  after_cast.reserve(inputs.size());  // `specs` points into it.
  absl::InlinedVector<const TensorSpec*, 4> specs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* const tensor = TensorOf(inputs[i]);
    const TensorSpec* const spec =
        tensor != nullptr ? &HandleOf(*tensor)->spec() : nullptr;
    specs.push_back(spec != nullptr && spec->dtype == dtypes[i]
                        ? spec
                        : &after_cast.emplace_back(TensorSpec{
                              dtypes[i], spec ? spec->shape : Shape()}));
  }
  return custom ? custom_ops_.Infer(op, specs, attrs, device, deadline)
                : op.Infer(specs, attrs);
}

bool OpIssuer::TakesNumbers(const DeviceInfo& device) {
  Transaction transaction(dispatcher_);
  const Link& link = transaction.links().Latest(device.worker);
  return link.welcomed() && link.terms().version >= kVersionWithNumbers;
}

bool OpIssuer::HasOp(const Device& device, std::string_view name) {
  const absl::StatusOr<const DeviceInfo*> resolved = members_.Resolve(device);
  const absl::StatusOr<const OpDef*> op = FindOp(name);
  // Issuing the op will report either error.
  if (!resolved.ok() || !op.ok()) return true;
  Transaction transaction(dispatcher_);
  const Link& link = transaction.links().Latest((*resolved)->worker);
  return !link.terms().missing_ops.contains(*op);
}

absl::StatusOr<Handles> OpIssuer::AppendOp(
    const DeviceInfo& device, const SignatureKey& signature,
    absl::Span<const TensorHandle* const> inputs, OutputSpecs& outputs,
    absl::Time deadline, const Write* write) {
  Transaction transaction(dispatcher_);
  FARHAND_RETURN_IF_ERROR(CheckInputs(transaction.links().Latest(device.worker),
                                      inputs, write != nullptr));
  Link& link = transaction.LinkTo(device.worker);
  if (link.terms().missing_ops.contains(signature.op)) {
    return absl::UnimplementedError(
        absl::StrCat(signature.op->name, ": this client, Farhand ", kRelease,
                     ", has that op, but ", link.worker().label(), ", Farhand ",
                     Quote(link.terms().release), ", does not"));
  }
  const Transaction::Need need = {link, Credit::ForOp(inputs.size()),
                                  std::ssize(outputs)};
  if (!link.HasRoomFor(need.credit)) {
    FARHAND_RETURN_IF_ERROR(transaction.AwaitRoom({&need, 1}, deadline));
    // A mirror that failed during the wait may have been replaced and released.
    FARHAND_RETURN_IF_ERROR(CheckInputs(link, inputs, write != nullptr));
  }
  FARHAND_RETURN_IF_ERROR(transaction.Reserve({&need, 1}, deadline));

  absl::InlinedVector<uint64_t, 4> input_ids;
  for (const TensorHandle* const input : inputs)
    input_ids.push_back(input->id().word());
  const uint64_t op_id = transaction.MintOpId();
  BatchQueue& batch = transaction.Batch(link);
  const uint64_t slot = batch.Intern(signature);
  const bool releases = write != nullptr && write->consumes_input &&
                        dispatcher_.handles().Delete(inputs[0]->id()).ok();
  if (releases) link.ReturnHandle();
  if (write != nullptr && link.terms().version >= kVersionWithWrites) {
    const uint64_t flags =
        (releases ? v1::RELEASE_FIRST_INPUT : 0) |
        (write->options.forgets_refusal ? v1::FORGET_REFUSAL : 0);
    batch.Append(v1::WRITE, {slot, op_id, write->options.token, flags},
                 input_ids);
  } else {
    batch.Append(releases ? v1::OP_AND_RELEASE : v1::OP, {slot, op_id},
                 input_ids);
  }
  return NewOwningHandles(dispatcher_, link, device, op_id,
                          absl::MakeSpan(outputs));
}

// ---- Preparing inputs ----

Tensor OpIssuer::Fill(Shape shape, Scalar value, DType dtype,
                      const Device& device) {
  const absl::StatusOr<const DeviceInfo*> resolved = members_.Resolve(device);
  return resolved.ok()
             ? FillOn(std::move(shape), value, dtype, **resolved)
             : TensorAccess::Refused(WithContext("fill", resolved.status()));
}

Tensor OpIssuer::FillOn(Shape shape, Scalar value, DType dtype,
                        const DeviceInfo& device) {
  return FirstOrRefused(
      CallOn("fill", {},
             {{"shape", std::move(shape)}, {"value", value}, {"dtype", dtype}},
             &device));
}

Tensor OpIssuer::Convert(const Operand& input, DType dtype,
                         const Device& device) {
  const absl::StatusOr<const DeviceInfo*> resolved = members_.Resolve(device);
  if (!resolved.ok()) return TensorAccess::Refused(resolved.status());
  if (TensorOf(input) != nullptr && !tensors_.Made(*TensorOf(input))) {
    return TensorAccess::Refused(
        Invalid("the tensors belong to different sessions"));
  }
  return ConvertOn(input, dtype, **resolved);
}

Tensor OpIssuer::ConvertOn(const Operand& input, DType dtype,
                           const DeviceInfo& device) {
  const Tensor* const tensor = TensorOf(input);
  if (tensor == nullptr)
    return FillOn({}, TensorAccess::scalar(input), dtype, device);
  // The copy comes before the cast, so that ops of any dtype share one mirror.
  Tensor here =
      &HomeOf(*tensor) == &device ? *tensor : MirrorOn(*tensor, device);
  if (HandleOf(here)->spec().dtype == dtype) return here;
  return FirstOrRefused(CallOn("cast", {here}, {{"dtype", dtype}}, &device));
}

Tensor OpIssuer::MirrorOn(const Tensor& tensor, const DeviceInfo& device) {
  if (std::optional<Tensor> mirror = copier_.FindMirror(tensor, device))
    return *std::move(mirror);
  return copier_.MakeMirror(tensor, Packed(tensor), device);
}

Tensor OpIssuer::Packed(const Tensor& tensor, absl::Time deadline) {
  if (!TensorAccess::maybe_strided(tensor)) return tensor;
  return FirstOrRefused(CallOn("contiguous", {tensor}, {}, nullptr, deadline));
}

// ---- Writes ----

absl::StatusOr<bool> OpIssuer::TryUpdate(Tensor& target, std::string_view op,
                                         absl::Span<const Operand> others,
                                         const Attrs& attrs,
                                         WriteOptions options) {
  const Write write = {options, HandleOf(target).use_count() == 1};
  absl::InlinedVector<Operand, 3> inputs = {target};
  inputs.insert(inputs.end(), others.begin(), others.end());
  FARHAND_ASSIGN_OR_RETURN(
      Tensors outputs,
      CallOn(op, inputs, attrs, &HomeOf(target), absl::InfinitePast(), &write));
  if (WasIssued(outputs[0])) {
    target = std::move(outputs[0]);
    return true;
  }
  // A timeout means a full window, unless it is the error of an input.
  absl::Status error = HandleOf(outputs[0])->status();
  if (absl::IsDeadlineExceeded(error) &&
      std::ranges::none_of(inputs, [&](const Operand& input) {
        return TensorOf(input) != nullptr &&
               HandleOf(*TensorOf(input))->status() == error;
      }))
    return false;
  return error;
}

absl::Status OpIssuer::AwaitRoom(const DeviceInfo& device) {
  constexpr size_t kMostInputsOfAWrite = 6;
  Transaction transaction(dispatcher_);
  Link& link = transaction.links().Latest(device.worker);
  const absl::Status room = transaction.AwaitRoom(
      {{link, Credit::ForOp(kMostInputsOfAWrite)}}, absl::InfiniteFuture());
  // If the link is lost, the write itself will report that.
  return link.alive() ? room : absl::OkStatus();
}

}  // namespace farhand::internal
