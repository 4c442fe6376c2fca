// Tensors without their data, as both the backend and the engine see them.

#ifndef FARHAND_PYTORCH_WIRE_LAYOUT_H_
#define FARHAND_PYTORCH_WIRE_LAYOUT_H_

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <cstdint>
#include <vector>

#include "pytorch/wire/codec.h"

namespace farhand::pytorch {

// All that describes a tensor, other than where it starts in which storage.
struct Layout {
  static Layout Of(const at::Tensor& tensor);
  // The same if the tensor's elements fill a range of memory, once each.
  // Otherwise, that of a row-major copy.
  static Layout DenseOf(const at::Tensor& tensor);
  static Layout Read(Reader& reader);
  void Write(Writer& writer) const;

  // The size that a storage must have for a tensor that starts at `offset`.
  // Throws if that overflows.
  int64_t StorageBytes(int64_t offset = 0) const;
  // Whether `tensor` has this layout. Strides that lead nowhere may differ.
  bool Matches(const at::Tensor& tensor) const;
  // A tensor of this layout. The caller has checked the storage's size.
  at::Tensor Over(c10::Storage storage, c10::DispatchKey backend,
                  int64_t offset = 0) const;

  c10::ScalarType dtype = c10::ScalarType::Undefined;
  uint8_t flags = 0;  // LayoutFlag bits.
  c10::DimVector sizes;
  c10::DimVector strides;
};

// Layout::Of(tensor).Write(writer), without the copy.
void WriteLayoutOf(const at::Tensor& tensor, Writer& writer);

// For each of an op's returns, the index of the argument that it is, or -1.
std::vector<int> ReturnedArguments(const c10::FunctionSchema& schema);

inline bool IsWrittenTo(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

// Appends to a string of results; see Opcode::kCall.
void DescribeResult(const c10::IValue& result, Writer& writer);

// Calls `visit` with `value` if it is a tensor, or with each tensor in it if it
// is a list. They may be undefined.
template <typename Visit>
void ForEachTensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) return visit(value.toTensor());
  if (!value.isList()) return;
  for (const c10::IValue& element : value.toListRef()) {
    if (element.isTensor()) visit(element.toTensor());
  }
}

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_WIRE_LAYOUT_H_
