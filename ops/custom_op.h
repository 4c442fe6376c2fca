// Ops of your own, for a worker of your own; see tools/worker_main.h. Clients
// need none of this, and call them by name.

#ifndef FARHAND_OPS_CUSTOM_OP_H_
#define FARHAND_OPS_CUSTOM_OP_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/attrs.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace farhand {

struct TensorType {
  friend bool operator==(const TensorType&, const TensorType&) = default;

  int64_t elements() const {
    int64_t count = 1;
    for (const int64_t size : shape) count *= size;
    return count;
  }

  DType dtype;
  Shape shape;
};

// One run of an op that its rule has accepted. All elements are row-major, and
// on the op's device.
struct CustomCall {
  template <typename Element>
  struct Array {
    TensorType type;
    Element* data;
  };

  const Attrs& attrs;
  absl::Span<const Array<const void>> inputs;
  absl::Span<const Array<void>> outputs;
  void* stream;  // On a GPU, the cudaStream_t to launch on.
};

// Its functions run on many threads at once, and must not throw.
struct CustomOp {
  using Rule = std::function<absl::StatusOr<std::vector<TensorType>>(
      absl::Span<const TensorType> inputs, const Attrs& attrs)>;
  using Kernel = std::function<absl::Status(const CustomCall& call)>;

  // With a dot, as in "acme.swiglu". No built-in op will ever have one.
  std::string name;
  // Refuses whatever the kernels cannot take, since any client may send
  // anything, and else gives the types of 1 to 256 outputs. It must be quick,
  // and depend on its arguments alone. Inputs are not promoted.
  Rule rule;
  Kernel cpu;
  // Launches its work, with its GPU current, and does not wait for it. Without
  // one, the op runs on the CPU and its outputs go back to the GPU.
  Kernel cuda;
};

}  // namespace farhand

#endif  // FARHAND_OPS_CUSTOM_OP_H_
