#include "pytorch/backend/arguments.h"

#include <ATen/Context.h>
#include <c10/core/DefaultDtype.h>
#include <torch/version.h>

#include <optional>

#include "pytorch/backend/generator.h"
#include "pytorch/backend/rehearsal.h"

namespace farhand::pytorch {
namespace {

uint64_t CurrentSettings(bool for_gpu) {
  const at::Context& context = at::globalContext();
  auto settings = static_cast<uint64_t>(c10::get_default_dtype_as_scalartype());
  const auto set = [&](Setting setting, bool on) {
    if (on) settings |= setting;
  };
  set(kDeterministic, context.deterministicAlgorithms());
  set(kDeterministicWarnsOnly, context.deterministicAlgorithmsWarnOnly());
  set(kWithoutMkldnn, !context.userEnabledMkldnn());
  if (!for_gpu) return settings;
  const auto uses_tf32 = [&](at::Float32Op op) {
    return context.float32Precision(at::Float32Backend::CUDA, op) ==
           at::Float32Precision::TF32;
  };
  set(kWithoutCudnn, !context.userEnabledCuDNN());
  set(kCudnnBenchmark, context.benchmarkCuDNN());
  set(kCudnnDeterministic, context.deterministicCuDNN());
  set(kCudnnTf32, uses_tf32(at::Float32Op::CONV));
  set(kCublasTf32, uses_tf32(at::Float32Op::MATMUL));
  return settings;
}

const at::Tensor* FirstRemoteTensor(Values values) {
  for (const c10::IValue& value : values) {
    if (value.isTensor() && IsRemote(value.toTensor()))
      return &value.toTensor();
    if (value.isList()) {
      if (const at::Tensor* const found = FirstRemoteTensor(value.toListRef()))
        return found;
    }
  }
  return nullptr;
}

}  // namespace

Site Site::Of(const OpTraits& op, Values arguments) {
  const Rehearsal* const rehearsal = Rehearsal::Current();
  if (const at::Tensor* const tensor = FirstRemoteTensor(arguments)) {
    return {rehearsal != nullptr ? rehearsal->target()
                                 : RemoteStorage::Of(*tensor).target(),
            tensor->device()};
  }
  for (const c10::IValue& argument : arguments) {
    if (!argument.isDevice() || argument.toDevice().type() != kFarhand)
      continue;
    c10::Device device = argument.toDevice();
    if (!device.has_index()) device.set_index(CurrentDeviceIndex());
    return {Target::At(device.index()), device};
  }
  TORCH_CHECK(false, "aten::", op.name,
              ": the generator is on the device farhand, but no tensor is");
}

bool SpansDevices(Values arguments) {
  std::optional<c10::Device> first;
  bool spans = false;
  for (const c10::IValue& argument : arguments) {
    ForEachTensor(argument, [&](const at::Tensor& tensor) {
      if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return;
      spans |= tensor.device() != first.value_or(tensor.device());
      first = tensor.device();
    });
  }
  return spans;
}

EncodedArguments::EncodedArguments(const OpTraits& op, const Site& site,
                                   Values arguments)
    : op_(op),
      site_(site),
      rehearsing_(Rehearsal::Current() != nullptr),
      settings_(CurrentSettings(site.target->facts().is_gpu)) {
  key_.Number(site.target->facts().is_gpu)
      .Number(settings_ & kDefaultDTypeBits);
  description_start_ = key_.bytes().size();
  key_.Number(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    Add(arguments[i], op.arguments[i]);

  const bool draws =
      op.is_random && (!op.dropout_probability.has_value() ||
                       arguments[*op.dropout_probability].toDouble() != 0);
  if (draws && generator_ == nullptr && !rehearsing_) {
    generator_ = static_cast<RemoteGenerator*>(
                     RemoteGenerator::Default(site.device.index())
                         .unsafeGetGeneratorImpl())
                     ->Draw(site.target);
    values_.Number(generator_->id());
  }
}

void EncodedArguments::WriteCall(Writer& instruction) const {
  instruction.Number(TORCH_VERSION_MAJOR)
      .Number(TORCH_VERSION_MINOR)
      .Number(site_.target->facts().index)
      .Number(settings_)
      .String(op_.name)
      .String(key().substr(description_start_))
      .String(values_.bytes());
}

void EncodedArguments::Add(const c10::IValue& value,
                           const OpTraits::Argument& argument) {
  if (value.isTensor()) {
    AddTensor(value.toTensor(), argument);
  } else if (value.isNone()) {
    key_.Number(Tag::kNone);
  } else if (value.isBool()) {
    key_.Number(Tag::kBool).Number(value.toBool());
  } else if (value.isScalar() || value.isUnsigned()) {
    AddNumber(value, argument.is_mere_value);
  } else if (value.isList()) {
    key_.Number(Tag::kList).Number(value.toListRef().size());
    for (const c10::IValue& element : value.toListRef()) Add(element, argument);
  } else if (value.isString()) {
    key_.Number(Tag::kString).String(value.toStringRef());
  } else if (value.isDevice()) {
    key_.Number(Tag::kDevice);
  } else {
    TORCH_CHECK_NOT_IMPLEMENTED(value.isGenerator(), "aten::", op_.name,
                                ": an argument of type ", value.tagKind(),
                                " cannot be sent to a worker");
    AddGenerator(value.toGenerator());
  }
}

void EncodedArguments::AddTensor(const at::Tensor& tensor,
                                 const OpTraits::Argument& argument) {
  if (!tensor.defined()) {
    key_.Number(Tag::kUndefinedTensor);
    return;
  }
  if (!IsRemote(tensor)) {
    if (!tensor.is_cpu() || argument.is_written ||
        (tensor.dim() > 0 && !argument.may_be_on_host))
      ThrowMixedDevices(tensor);
    return AddHostTensor(tensor);
  }
  WriteLayoutOf(tensor, key_.Number(Tag::kTensor));
  if (rehearsing_) return;
  const RemoteStorage& storage = RemoteStorage::Of(tensor);
  if (storage.target() != site_.target &&
      !(op_.base_name == "copy_" &&
        storage.target()->SharesEngineWith(*site_.target)))
    ThrowMixedDevices(tensor);
  values_.Number(storage.id()).Number(tensor.storage_offset());
  storages_.push_back(storage.handle());
}

void EncodedArguments::AddHostTensor(const at::Tensor& tensor) {
  const at::Tensor dense =
      tensor._is_zerotensor() ? tensor.clone() : tensor.contiguous();
  WriteLayoutOf(dense, key_.Number(Tag::kHostTensor));
  values_.String(
      {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
}

void EncodedArguments::AddNumber(const c10::IValue& number,
                                 bool is_mere_value) {
  Writer& writer = is_mere_value ? values_ : key_;
  if (number.isInt()) {
    key_.Number(is_mere_value ? Tag::kIntValue : Tag::kInt);
    writer.Signed(number.toInt());
  } else if (number.isDouble()) {
    key_.Number(is_mere_value ? Tag::kRealValue : Tag::kReal);
    writer.Real(number.toDouble());
  } else if (number.isComplexDouble()) {
    key_.Number(Tag::kComplexValue);
    values_.Real(number.toComplexDouble().real())
        .Real(number.toComplexDouble().imag());
  } else {
    TORCH_CHECK_NOT_IMPLEMENTED(number.isUnsigned(), "aten::", op_.name,
                                ": the device farhand has no symbolic sizes");
    key_.Number(Tag::kUnsignedValue);
    values_.Number(number.toUInt());
  }
}

void EncodedArguments::AddGenerator(const at::Generator& generator) {
  if (!generator.defined()) {
    key_.Number(Tag::kNone);
    return;
  }
  TORCH_CHECK(generator.device().type() == kFarhand, "aten::", op_.name,
              ": Expected a 'farhand' device type for generator but found '",
              generator.device().type(), "'");
  key_.Number(Tag::kGenerator);
  if (rehearsing_) return;
  generator_ = static_cast<RemoteGenerator*>(generator.unsafeGetGeneratorImpl())
                   ->Draw(site_.target);
  values_.Number(generator_->id());
}

void EncodedArguments::ThrowMixedDevices(const at::Tensor& tensor) const {
  TORCH_CHECK(tensor.device() != site_.device, "aten::", op_.name,
              ": two tensors on ", site_.device,
              " belong to different sessions, or were made before and after "
              "the session's workers changed");
  TORCH_CHECK(false, "aten::", op_.name,
              ": Expected all tensors to be on the same device, but found at "
              "least two devices, ",
              site_.device, " and ", tensor.device(), "!");
}

}  // namespace farhand::pytorch
