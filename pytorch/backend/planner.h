#ifndef FARHAND_PYTORCH_BACKEND_PLANNER_H_
#define FARHAND_PYTORCH_BACKEND_PLANNER_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pytorch/backend/arguments.h"
#include "pytorch/backend/shape_rules.h"

namespace farhand::pytorch {

// What an op will do to layouts, given those of its arguments.
struct Plan {
  // See Opcode::kCall.
  std::string results;
  // The out= tensors that need a new shape first, by their position among all
  // the tensors that the op writes to.
  std::vector<std::pair<size_t, Layout>> resized;
};
using PlanPtr = std::shared_ptr<const Plan>;

// Makes and remembers one op's plans. Thread-safe.
//
// A plan comes from the first of these that the op has: a rule of our own, the
// C++ shape function of a structured kernel, and PyTorch's kernel for the
// device "meta". The last is often Python, and a hundred times slower.
class Planner {
 public:
  // Both must outlive it.
  Planner(const c10::OperatorHandle& handle, const OpTraits& op);

  // Null if only running the op can tell: its results' shapes depend on data,
  // or it has no shape function, or that refused the arguments. In the last
  // case the real kernel words the error.
  PlanPtr PlanFor(const Site& site, Values arguments, std::string_view key);

 private:
  enum class Method : uint8_t {
    kWait,
    kNoResults,
    kStructured,
    kComposite,
    kMeta
  };

  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  static Method ChooseMethod(const c10::OperatorHandle& handle,
                             const OpTraits& op);
  bool MustWait(Values arguments) const;
  PlanPtr Infer(const Site& site, Values arguments) const;
  // Leaves the results on `stack`, which has the arguments.
  void RunOnMeta(torch::jit::Stack& stack, Plan& plan) const;

  const c10::OperatorHandle& handle_;
  const OpTraits& op_;
  const Method method_;
  const ShapeRule* const rule_;

  // Never held during inference, which may take the GIL.
  std::mutex mutex_;
  std::unordered_map<std::string, PlanPtr, KeyHash, std::equal_to<>> plans_;
  size_t key_bytes_ = 0;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_PLANNER_H_
