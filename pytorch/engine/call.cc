#include "pytorch/engine/call.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/accumulate.h>
#include <torch/version.h>

#include <stdexcept>
#include <utility>

namespace farhand::pytorch {
namespace {

c10::TypePtr ElementTypeOf(const c10::Type* type) {
  if (const auto* const optional = type->castRaw<c10::OptionalType>())
    type = optional->getElementType().get();
  const auto* const list = type->castRaw<c10::ListType>();
  TORCH_CHECK_TYPE(list != nullptr, "it got a list for a ", type->str());
  return list->getElementType();
}

bool Covers(const Layout& layout, const Storage& storage) {
  return layout.StorageBytes() == storage.bytes &&
         c10::multiply_integers(layout.sizes) ==
             storage.bytes /
                 static_cast<int64_t>(c10::elementSize(layout.dtype));
}

std::string Summary(c10::ScalarType dtype, c10::IntArrayRef sizes) {
  return c10::str(dtype, sizes);
}

}  // namespace

Call::Call(Reader& instruction, Devices& devices, Storages& storages,
           Failures& failures, Timeline& timeline)
    : devices_(devices),
      storages_(storages),
      failures_(failures),
      timeline_(timeline),
      major_version_(instruction.Number()),
      minor_version_(instruction.Number()),
      device_(instruction.Number()),
      settings_(instruction.Number()),
      name_(instruction.String()),
      description_(instruction.String()),
      values_(instruction.String()) {}

std::string Call::Context() const {
  constexpr size_t kLongestName = 100;
  return c10::str("aten::", name_.substr(0, kLongestName), " on ",
                  devices_.Label(device_));
}

void Call::RunAsPredicted(Reader& instruction) {
  const Reader predictions(instruction.String());
  while (!instruction.done()) {
    // An output is unknown if the last engine ended just after it was declared.
    outputs_.push_back(storages_.Find(instruction.Number()));
  }
  Run();
  for (const Written& written : written_) {
    RestoreLayout(written);
    written.storage->NoteWritten(written.wholly);
  }
  AdoptResults(predictions);
}

std::string Call::RunAndDescribe(Reader& instruction) {
  Storage& ticket = storages_.Get(instruction.Number());
  failures_.ThrowIfOrphanUnseen();
  Run();
  Writer results;
  for (size_t i = 0; i < stack_.size(); ++i) {
    if (op_->returned[i] >= 0) continue;
    DescribeResult(stack_[i], results);
    ForEachTensor(stack_[i], [&](const at::Tensor& tensor) {
      if (tensor.defined()) ticket.extras().results.push_back(tensor);
    });
  }
  Writer answer;
  answer.String(results.bytes());
  for (const Written& written : written_) {
    Storage& storage = *written.storage;
    storage.memory = written.tensor.storage();
    storage.bytes = static_cast<int64_t>(storage.memory.nbytes());
    storage.NoteWritten(written.wholly);
    storages_.Reserve(storage);
    WriteLayoutOf(written.tensor, answer);
    answer.Number(storage.bytes);
  }
  return std::string(answer.bytes());
}

bool Call::Fail(const FailurePtr& failure) {
  for (Storage* const output : outputs_) {
    if (output != nullptr) output->Fail(failure);
  }
  for (const Written& written : written_) written.storage->Fail(failure);
  return !outputs_.empty() || !written_.empty();
}

// ---- Arguments ----

void Call::Run() {
  // What a kernel assumes of its caller changes between versions, even where
  // its arguments do not. With a client of 2.14, the group norm of 2.13 would
  // give wrong gradients without a word.
  TORCH_CHECK(major_version_ == TORCH_VERSION_MAJOR &&
                  minor_version_ == TORCH_VERSION_MINOR,
              "the client has PyTorch ", major_version_, ".", minor_version_,
              ", but the worker has ", TORCH_VERSION,
              "; install the same minor version on both");
  op_ = &Operator::Find(name_);
  ReadArguments();
  if (bad_argument_ != nullptr) throw Inherited{bad_argument_};
  devices_.Use(device_);
  ApplySettings(settings_);
  for (Storage* const output : outputs_) {
    if (output != nullptr) storages_.Reserve(*output);
  }
  const Timeline::Scope timed(timeline_, op_->handle.operator_name().name,
                              device_, stack_);
  op_->Run(stack_);
}

void Call::ReadArguments() {
  const std::vector<c10::Argument>& wanted = op_->handle.schema().arguments();
  const size_t given = description_.Count();
  TORCH_CHECK_TYPE(given == wanted.size(), "it got ", given,
                   " arguments, but takes ", wanted.size());
  stack_.reserve(given);
  for (size_t i = 0; i < given; ++i) {
    stack_.push_back(
        ReadValue(wanted[i].type().get(), op_->access[i], /*in_list=*/false));
  }
  if (!values_.done()) ReadGenerator();
}

c10::IValue Call::ReadValue(const c10::Type* type, Operator::Access access,
                            bool in_list) {
  const Tag tag = description_.Kind<Tag>();
  switch (tag) {
    case Tag::kNone:
      return {};
    case Tag::kUndefinedTensor:
      return at::Tensor();
    case Tag::kTensor:
      return ReadTensor(access);
    case Tag::kHostTensor:
      return ReadHostTensor();
    case Tag::kList:
      TORCH_CHECK_TYPE(!in_list, "it got a list in a list");
      return ReadList(type, access);
    case Tag::kBool:
      return description_.Number() != 0;
    case Tag::kInt:
      return description_.Signed();
    case Tag::kReal:
      return description_.Real();
    case Tag::kString:
      return std::string(description_.String());
    case Tag::kDevice:
      return devices_.Use(device_);
    case Tag::kGenerator:
      return ReadGenerator();
    case Tag::kIntValue:
      return values_.Signed();
    case Tag::kUnsignedValue:
      return c10::Scalar(values_.Number());
    case Tag::kRealValue:
      return values_.Real();
    case Tag::kComplexValue:
      return c10::complex<double>{values_.Real(), values_.Real()};
  }
  TORCH_CHECK_VALUE(false, "unknown kind of argument ", static_cast<int>(tag));
}

c10::IValue Call::ReadList(const c10::Type* type, Operator::Access access) {
  c10::impl::GenericList list(ElementTypeOf(type));
  const size_t count = description_.Count();
  list.reserve(count);
  for (size_t i = 0; i < count; ++i)
    list.push_back(ReadValue(type, access, /*in_list=*/true));
  return list;
}

at::Tensor Call::ReadTensor(Operator::Access access) {
  const Layout layout = Layout::Read(description_);
  const uint64_t id = values_.Number();
  const int64_t offset = values_.Size();
  try {
    Storage& storage = storages_.Get(id);
    if (access == Operator::Access::kRead) {
      if (op_->is_backward && storage.rare != nullptr &&
          storage.rare->unpredicted.has_value() && Covers(layout, storage))
        return *storage.rare->unpredicted;
      storage.CheckUsable();
      return storages_.View(storage, layout, offset);
    }
    const bool wholly =
        access == Operator::Access::kOverwrite && Covers(layout, storage);
    Written& written =
        written_.emplace_back(Written{&storage, layout, offset, wholly});
    if (!wholly) storage.CheckUsable();
    return written.tensor = storages_.View(storage, layout, offset);
  } catch (const Inherited& inherited) {
    if (bad_argument_ == nullptr) bad_argument_ = inherited.failure;
  } catch (const std::exception& error) {
    if (bad_argument_ == nullptr)
      bad_argument_ = failures_.FromException(error, Context());
  }
  return {};
}

std::optional<at::Generator> Call::ReadGenerator() {
  // If it was lost with the last engine, the default one stands in.
  Storage* const storage = storages_.Find(values_.Number());
  if (storage == nullptr) return std::nullopt;
  if (bad_argument_ == nullptr) bad_argument_ = storage->failure;
  return storage->extras().generator;
}

at::Tensor Call::ReadHostTensor() {
  const Layout layout = Layout::Read(description_);
  const std::string_view bytes = values_.String();
  TORCH_CHECK_VALUE(std::cmp_equal(layout.StorageBytes(), bytes.size()),
                    "a tensor has the wrong number of bytes");
  c10::Storage memory(c10::Storage::use_byte_size_t(), std::ssize(bytes),
                      c10::GetAllocator(c10::kCPU), /*resizable=*/true);
  bytes.copy(static_cast<char*>(memory.mutable_data()), bytes.size());
  return layout.Over(std::move(memory), c10::DispatchKey::CPU);
}

// ---- Results ----

void Call::RestoreLayout(const Written& written) {
  const at::Tensor& now = written.tensor;
  if (written.layout.Matches(now) && now.storage_offset() == written.offset &&
      now.storage().is_alias_of(written.storage->memory))
    return;
  TORCH_CHECK(now.sizes() == c10::IntArrayRef(written.layout.sizes),
              "it gave its output the shape ", now.sizes(),
              ", but the client's PyTorch expected ",
              c10::IntArrayRef(written.layout.sizes));
  storages_.View(*written.storage, written.layout, written.offset)
      .copy_(now.clone());
}

void Call::AdoptResults(Reader predictions) {
  for (size_t i = 0; i < stack_.size(); ++i) {
    if (op_->returned[i] < 0) AdoptResult(predictions, stack_[i]);
  }
  TORCH_CHECK(predictions.done(), "it has fewer results than were expected");
}

void Call::AdoptResult(Reader& predictions, const c10::IValue& result) {
  const Tag tag = predictions.Kind<Tag>();
  if (tag == Tag::kTensor)
    return AdoptTensor(Layout::Read(predictions), result.toTensor());
  if (tag == Tag::kUndefinedTensor) return;
  TORCH_CHECK(tag == Tag::kList && result.isList() &&
                  predictions.Number() == result.toListRef().size(),
              "its results are not those that the client's PyTorch expected");
  for (const c10::IValue& element : result.toListRef())
    AdoptResult(predictions, element);
}

void Call::AdoptTensor(const Layout& predicted, const at::Tensor& result) {
  TORCH_CHECK_VALUE(outputs_adopted_ < outputs_.size(),
                    "a result has no storage");
  const bool is_first = outputs_adopted_ == 0;
  Storage* const storage = outputs_[outputs_adopted_++];
  if (storage == nullptr) return;
  const bool same_shape =
      result.defined() && result.sizes() == c10::IntArrayRef(predicted.sizes);
  const bool same_dtype = same_shape && result.scalar_type() == predicted.dtype;
  if (same_dtype || (same_shape && !is_first)) {
    storages_.Adopt(*storage, predicted, result);
    if (same_dtype && result.device() == storage->memory.device()) return;
  } else {
    // The op has not failed, and its other results may be all that is wanted.
    storage->Fail(failures_.FromException(
        std::runtime_error(c10::str(
            "it gave ",
            result.defined() ? Summary(result.scalar_type(), result.sizes())
                             : "no tensor",
            ", but the client's PyTorch expected ",
            Summary(predicted.dtype, predicted.sizes))),
        Context()));
  }
  if (!is_first) storage->extras().unpredicted = result;
}

}  // namespace farhand::pytorch
