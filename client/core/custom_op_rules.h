#ifndef FARHAND_CLIENT_CORE_CUSTOM_OP_RULES_H_
#define FARHAND_CLIENT_CORE_CUSTOM_OP_RULES_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "client/stream/dispatcher.h"
#include "ops/op_def.h"

namespace farhand::internal {

// Stands in for the definitions of custom ops, which only workers have.
// Thread-safe.
class CustomOpRules {
 public:
  explicit CustomOpRules(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  // A definition that has nothing but the name. It lasts as long as the
  // session, so its address can identify the op.
  absl::StatusOr<const OpDef*> Find(std::string_view name)
      ABSL_LOCKS_EXCLUDED(mu_);

  // The dtypes and shapes of the op's outputs. The first call with these
  // arguments blocks while the worker of `device` applies the op's rule; the
  // link then remembers the answer.
  absl::StatusOr<OutputSpecs> Infer(const OpDef& op, InputSpecs inputs,
                                    const Attrs& attrs,
                                    const DeviceInfo& device,
                                    absl::Time deadline);

 private:
  absl::StatusOr<AnswerPtr> AskOnce(int worker, const v1::Question& question);

  Dispatcher& dispatcher_;
  Mutex mu_;
  std::map<std::string, OpDef, std::less<>> by_name_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_CUSTOM_OP_RULES_H_
