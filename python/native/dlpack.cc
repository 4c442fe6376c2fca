// NumPy does Farhand's DLPack work, but has no bfloat16. These functions let
// the package show such a tensor to NumPy as uint16.

#include <algorithm>
#include <cstdint>

#include "nanobind/ndarray.h"
#include "python/native/bindings.h"

namespace farhand::internal::python {

namespace {

// DLPack's DLManagedTensorVersioned. Only the version is sure to keep its place
// in other major versions.
struct VersionedTensor {
  uint32_t major_version;
  uint32_t minor_version;
  void* owner;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

constexpr nb::dlpack::dtype kUInt16Label = nb::dtype<uint16_t>();
constexpr nb::dlpack::dtype kBFloat16Label = {
    static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};

// Raises BufferError unless `capsule` holds a tensor that nobody has taken yet.
nb::dlpack::dltensor& TensorIn(nb::handle capsule) {
  const auto contents = [&](const char* name) {
    return PyCapsule_IsValid(capsule.ptr(), name) != 0
               ? PyCapsule_GetPointer(capsule.ptr(), name)
               : nullptr;
  };
  // The unversioned DLManagedTensor begins with its tensor.
  if (void* const unversioned = contents("dltensor"))
    return *static_cast<nb::dlpack::dltensor*>(unversioned);
  auto* const versioned =
      static_cast<VersionedTensor*>(contents("dltensor_versioned"));
  if (versioned == nullptr || versioned->major_version > 1)
    Raise(PyExc_BufferError, "expected an unused capsule of DLPack 1 or older");
  return versioned->tensor;
}

// Returns whether the tensor had the dtype `from`, and so has changed.
bool Relabel(nb::handle capsule, nb::dlpack::dtype from, nb::dlpack::dtype to) {
  nb::dlpack::dtype& dtype = TensorIn(capsule).dtype;
  if (dtype != from) return false;
  dtype = to;
  return true;
}

bool LacksItsElements(nb::handle capsule) {
  const nb::dlpack::dltensor& tensor = TensorIn(capsule);
  return tensor.data == nullptr &&
         std::none_of(tensor.shape, tensor.shape + std::max(tensor.ndim, 0),
                      [](int64_t size) { return size == 0; });
}

}  // namespace

void BindDlpack(nb::module_& module) {
  module.def("relabel_bfloat16_as_uint16", [](nb::handle capsule) {
    return Relabel(capsule, kBFloat16Label, kUInt16Label);
  });
  module.def("relabel_uint16_as_bfloat16", [](nb::handle capsule) {
    return Relabel(capsule, kUInt16Label, kBFloat16Label);
  });
  module.def("lacks_its_elements", LacksItsElements);
}

}  // namespace farhand::internal::python
