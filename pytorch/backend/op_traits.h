#ifndef FARHAND_PYTORCH_BACKEND_OP_TRAITS_H_
#define FARHAND_PYTORCH_BACKEND_OP_TRAITS_H_

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace farhand::pytorch {

using Values = c10::ArrayRef<c10::IValue>;

// Whether the op goes to the worker whole. Views do not, and neither do ops
// that PyTorch writes in terms of others for every device.
bool IsForwarded(const c10::OperatorHandle& op);

// What the backend needs to know of an op that it forwards.
struct OpTraits {
  struct Argument {
    bool is_written = false;
    // A Scalar whose value does not affect the results' layouts. Leaving it out
    // of the description lets, say, each step of Adam reuse the last one's
    // plan.
    bool is_mere_value = false;
    // May be a CPU tensor, as with CUDA, even if it has dimensions.
    bool may_be_on_host = false;
    // The indices of x[...]. Those on the CPU are copied to the device first.
    bool is_indices = false;
  };

  explicit OpTraits(const c10::OperatorHandle& op);

  std::string name;  // Without "aten::", and with the overload's.
  std::string base_name;
  std::vector<Argument> arguments;
  std::vector<int> returned;  // See ReturnedArguments().
  bool has_out = false;
  bool is_foreach = false;
  bool is_random = false;
  // Attention is random only if this argument is not 0.
  std::optional<int> dropout_probability;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_OP_TRAITS_H_
