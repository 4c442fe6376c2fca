// Moves elements between this process, the engines and Farhand's arrays.

#ifndef FARHAND_PYTORCH_BACKEND_TRANSFERS_H_
#define FARHAND_PYTORCH_BACKEND_TRANSFERS_H_

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "pytorch/wire/client_api.h"

namespace farhand::pytorch {

// aten::copy_, where either tensor is on the device. Only a copy into this
// process waits. One between workers goes straight from one to the other.
at::Tensor& Copy(at::Tensor& destination, const at::Tensor& source,
                 bool non_blocking);

// aten::_local_scalar_dense, which is behind item().
c10::Scalar Item(const at::Tensor& tensor);

// `tensor` must be row-major, with the dtype and shape of `array`.
void FillFromArray(const at::Tensor& tensor, const RemoteHandle& array);
// A copy on the same device. `dtype` is its farhand::DType.
RemoteHandlePtr CopyToArray(const at::Tensor& tensor, uint8_t dtype);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_TRANSFERS_H_
