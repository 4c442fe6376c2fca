#include "pytorch/wire/layout.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/strides.h>

#include <utility>

namespace farhand::pytorch {
namespace {

uint8_t FlagsOf(const at::Tensor& tensor) {
  return (tensor.is_conj() ? kConjugate : 0) |
         (tensor.is_neg() ? kNegative : 0) |
         (tensor.unsafeGetTensorImpl()->is_wrapped_number() ? kWrappedNumber
                                                            : 0);
}

void WriteLayout(c10::ScalarType dtype, uint8_t flags, c10::IntArrayRef sizes,
                 c10::IntArrayRef strides, Writer& writer) {
  writer.Number(dtype).Number(flags).Number(sizes.size());
  for (const int64_t size : sizes) writer.Number(size);
  for (const int64_t stride : strides) writer.Number(stride);
}

}  // namespace

Layout Layout::Of(const at::Tensor& tensor) {
  return {tensor.scalar_type(), FlagsOf(tensor), c10::DimVector(tensor.sizes()),
          c10::DimVector(tensor.strides())};
}

Layout Layout::DenseOf(const at::Tensor& tensor) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      tensor.layout() == c10::kStrided && !tensor.is_nested() &&
          !tensor.is_quantized(),
      "the device farhand has no sparse, nested or quantized tensors");
  Layout layout = Of(tensor);
  layout.flags &= ~kWrappedNumber;
  if (!tensor.is_non_overlapping_and_dense())
    layout.strides = c10::contiguous_strides(tensor.sizes());
  return layout;
}

Layout Layout::Read(Reader& reader) {
  Layout layout;
  const uint64_t dtype = reader.Number();
  layout.dtype = static_cast<c10::ScalarType>(dtype);
  TORCH_CHECK_TYPE(dtype < static_cast<uint64_t>(c10::ScalarType::Undefined) &&
                       !c10::isQIntType(layout.dtype),
                   "PyTorch's dtype number ", dtype, " is not supported");
  layout.flags = static_cast<uint8_t>(reader.Number());
  const size_t rank = reader.Count();
  for (size_t i = 0; i < rank; ++i) layout.sizes.push_back(reader.Size());
  for (size_t i = 0; i < rank; ++i) layout.strides.push_back(reader.Size());
  return layout;
}

void Layout::Write(Writer& writer) const {
  WriteLayout(dtype, flags, sizes, strides, writer);
}

void WriteLayoutOf(const at::Tensor& tensor, Writer& writer) {
  WriteLayout(tensor.scalar_type(), FlagsOf(tensor), tensor.sizes(),
              tensor.strides(), writer);
}

int64_t Layout::StorageBytes(int64_t offset) const {
  return static_cast<int64_t>(at::detail::computeStorageNbytes(
      sizes, strides, c10::elementSize(dtype), offset));
}

bool Layout::Matches(const at::Tensor& tensor) const {
  if (tensor.scalar_type() != dtype || FlagsOf(tensor) != flags ||
      tensor.sizes() != c10::IntArrayRef(sizes))
    return false;
  const c10::IntArrayRef actual = tensor.strides();
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 1 && actual[i] != strides[i]) return tensor.numel() == 0;
  }
  return true;
}

at::Tensor Layout::Over(c10::Storage storage, c10::DispatchKey backend,
                        int64_t offset) const {
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(backend),
      caffe2::TypeMeta::fromScalarType(dtype));
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  impl.set_sizes_and_strides(c10::IntArrayRef(sizes), c10::IntArrayRef(strides),
                             offset);
  if ((flags & kConjugate) != 0) impl._set_conj(true);
  if ((flags & kNegative) != 0) impl._set_neg(true);
  if ((flags & kWrappedNumber) != 0) impl.set_wrapped_number(true);
  return tensor;
}

std::vector<int> ReturnedArguments(const c10::FunctionSchema& schema) {
  std::vector<int> indices;
  for (const c10::Argument& result : schema.returns()) {
    indices.push_back(-1);
    for (size_t i = 0; IsWrittenTo(result) && i < schema.arguments().size();
         ++i) {
      const c10::Argument& argument = schema.arguments()[i];
      if (IsWrittenTo(argument) &&
          *argument.alias_info() == *result.alias_info())
        indices.back() = static_cast<int>(i);
    }
  }
  return indices;
}

void DescribeResult(const c10::IValue& result, Writer& writer) {
  if (result.isTensor() && result.toTensor().defined()) {
    Layout::DenseOf(result.toTensor()).Write(writer.Number(Tag::kTensor));
  } else if (result.isTensor() || result.isNone()) {
    writer.Number(Tag::kUndefinedTensor);
  } else if (result.isTensorList()) {
    writer.Number(Tag::kList).Number(result.toListRef().size());
    for (const c10::IValue& element : result.toListRef())
      DescribeResult(element, writer);
  } else if (result.isBool()) {
    writer.Number(Tag::kBool).Number(result.toBool());
  } else if (result.isInt()) {
    writer.Number(Tag::kInt).Signed(result.toInt());
  } else {
    TORCH_CHECK_NOT_IMPLEMENTED(result.isDouble(), "a result of type ",
                                result.tagKind(), " is not supported");
    writer.Number(Tag::kReal).Real(result.toDouble());
  }
}

}  // namespace farhand::pytorch
