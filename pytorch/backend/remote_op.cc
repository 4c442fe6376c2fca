#include "pytorch/backend/remote_op.h"

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "pytorch/backend/rehearsal.h"

namespace farhand::pytorch {
namespace {

// Makes the results that a string describes, with a new storage for each
// tensor, and adds those storages to an instruction.
class ResultMaker {
 public:
  ResultMaker(const Site& site, Writer& instruction,
              c10::SmallVectorImpl<const RemoteHandle*>& storages)
      : site_(site), instruction_(instruction), storages_(storages) {}

  c10::SmallVector<c10::IValue, 3> Make(const OpTraits& op, Values arguments,
                                        std::string_view described) {
    Reader reader(described);
    c10::SmallVector<c10::IValue, 3> results;
    for (const int argument : op.returned)
      results.push_back(argument >= 0 ? arguments[argument] : Next(reader));
    return results;
  }

 private:
  c10::IValue Next(Reader& reader) {
    switch (reader.Kind<Tag>()) {
      case Tag::kTensor:
        return NextTensor(reader);
      case Tag::kList: {
        c10::List<at::Tensor> list;
        for (size_t left = reader.Count(); left > 0; --left) {
          list.push_back(reader.Kind<Tag>() == Tag::kTensor ? NextTensor(reader)
                                                            : at::Tensor());
        }
        return list;
      }
      case Tag::kBool:
        return reader.Number() != 0;
      case Tag::kInt:
        return reader.Signed();
      case Tag::kReal:
        return reader.Real();
      default:
        return at::Tensor();
    }
  }

  at::Tensor NextTensor(Reader& reader) {
    at::Tensor tensor =
        NewTensor(site_.target, site_.device, Layout::Read(reader));
    if (Rehearsal::Current() != nullptr) return tensor;
    const RemoteStorage& storage = RemoteStorage::Of(tensor);
    instruction_.Number(storage.id());
    storages_.push_back(storage.handle());
    return tensor;
  }

  const Site& site_;
  Writer& instruction_;
  c10::SmallVectorImpl<const RemoteHandle*>& storages_;
};

// Most of the ops are never called, so each is examined at its first call.
class Kernel final : public c10::OperatorKernel {
 public:
  void operator()(const c10::OperatorHandle& handle,
                  c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) {
    std::call_once(examined_,
                   [&] { op_ = std::make_unique<RemoteOp>(handle); });
    op_->Call(*stack);
  }

 private:
  std::once_flag examined_;
  std::unique_ptr<RemoteOp> op_;
};

}  // namespace

void RemoteOp::Call(torch::jit::Stack& stack) {
  const size_t count = traits_.arguments.size();
  const Values arguments = torch::jit::last(stack, count);
  // As with CUDA, lists on several devices are taken one tensor at a time.
  if (traits_.is_foreach && SpansDevices(arguments)) {
    return handle_.callBoxedForDispatchKey(
        c10::DispatchKey::CompositeExplicitAutograd, stack);
  }

  Results results;
  if (const Rehearsal* const rehearsal = Rehearsal::Current();
      rehearsal != nullptr && rehearsal->skips_kernels() && traits_.has_out) {
    for (const int argument : traits_.returned)
      results.push_back(arguments.at(argument));
  } else {
    const Site site = Site::Of(traits_, arguments);
    CopyIndicesToDevice(site, stack.data() + stack.size() - count);
    EncodedArguments encoded(traits_, site, arguments);
    const PlanPtr plan = planner_.PlanFor(site, arguments, encoded.key());
    if (plan == nullptr) {
      results = RunAndWait(site, arguments, encoded);
    } else if (plan->resized.empty()) {
      results = Issue(site, arguments, encoded, *plan);
    } else {
      const auto written = Written(arguments);
      for (const auto& [position, layout] : plan->resized)
        Reshape(*written[position], layout.sizes, layout.strides);
      EncodedArguments resized(traits_, site, arguments);
      results = Issue(site, arguments, resized, *plan);
    }
  }
  torch::jit::drop(stack, count);
  for (c10::IValue& result : results) stack.push_back(std::move(result));
}

void RemoteOp::CopyIndicesToDevice(const Site& site,
                                   c10::IValue* arguments) const {
  for (size_t i = 0; i < traits_.arguments.size(); ++i) {
    if (!traits_.arguments[i].is_indices) continue;
    c10::impl::GenericList indices = arguments[i].toList().copy();
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      const c10::IValue& index = indices.get(axis);
      if (!index.isTensor() || !index.toTensor().defined() ||
          !index.toTensor().is_cpu())
        continue;
      const at::Tensor& local = index.toTensor();
      indices.set(axis,
                  NewTensor(site.target, site.device, Layout::DenseOf(local))
                      .copy_(local));
    }
    arguments[i] = indices;
  }
}

c10::SmallVector<const at::Tensor*, 4> RemoteOp::Written(
    Values arguments) const {
  c10::SmallVector<const at::Tensor*, 4> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!traits_.arguments[i].is_written) continue;
    ForEachTensor(arguments[i], [&](const at::Tensor& tensor) {
      if (tensor.defined()) written.push_back(&tensor);
    });
  }
  return written;
}

RemoteOp::Results RemoteOp::Issue(const Site& site, Values arguments,
                                  EncodedArguments& encoded,
                                  const Plan& plan) const {
  Writer instruction(Opcode::kCall);
  encoded.WriteCall(instruction);
  instruction.String(plan.results);
  Results results = ResultMaker(site, instruction, encoded.storages())
                        .Make(traits_, arguments, plan.results);
  if (Rehearsal::Current() == nullptr)
    site.target->Issue(instruction, encoded.storages());
  return results;
}

RemoteOp::Results RemoteOp::RunAndWait(const Site& site, Values arguments,
                                       EncodedArguments& encoded) const {
  TORCH_CHECK(Rehearsal::Current() == nullptr, "only a worker can tell");
  const RemoteStorage ticket(site.target, 0);
  Writer call(Opcode::kCallAndDescribe);
  encoded.WriteCall(call);
  const std::string answer =
      site.target->Ask(call.Number(ticket.id()), encoded.storages());

  Reader reader(answer);
  const std::string_view described = reader.String();
  for (const at::Tensor* const tensor : Written(arguments)) {
    const Layout layout = Layout::Read(reader);
    NoteStorageSize(tensor->storage(), reader.Size());
    Reshape(*tensor, layout.sizes, layout.strides);
  }
  Writer adopt(Opcode::kAdopt);
  c10::SmallVector<const RemoteHandle*, 4> storages;
  Results results = ResultMaker(site, adopt.Number(ticket.id()), storages)
                        .Make(traits_, arguments, described);
  if (!storages.empty()) site.target->Issue(adopt, storages);
  return results;
}

void RegisterRemoteOps(torch::Library& library) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
    if (!op.has_value() || !IsForwarded(*op)) continue;
    library.impl(
        c10::toString(name).c_str(),
        torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Kernel>()));
  }
}

}  // namespace farhand::pytorch
