#ifndef FARHAND_WORKER_COMPUTE_WRITE_TASK_H_
#define FARHAND_WORKER_COMPUTE_WRITE_TASK_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "worker/compute/op_task.h"

namespace farhand::internal {

// What a WRITE entry adds to an op. See v1::WRITE.
struct WriteTerms {
  uint64_t token = 0;
  bool forgets_refusal = false;
};

// An op whose output is the next value of its first input. If nothing else can
// reach that input's buffer, the op writes into it. With `terms`, a failure
// leaves the old value in the output handle, for the next write to go on from.
class WriteTask final : public OpTask {
 public:
  WriteTask(SessionContext& session, Order&& order, const WriteTerms* terms)
      : OpTask(session, std::move(order)),
        terms_(terms != nullptr ? std::optional(*terms) : std::nullopt) {}

 private:
  void Prepare() override;
  MemoryForecast Forecast() const override;
  bool GainsByWaiting() const override;
  bool WritesInPlace() const override;
  // Whether a write was refused is known only when it has run.
  bool ResolvesAtLaunch() const override { return !terms_.has_value(); }
  void Resolve(const absl::Status& status) override;

  // Whether the op's kernels can be given one buffer for input and output.
  bool CanWriteInPlace() const;
  // Puts the value that a refused write has kept in the place of its handle.
  void TakeUpKeptValue();
  // The first input as the output, if it is sound.
  std::optional<StridedTensor> OldValue();

  const std::optional<WriteTerms> terms_;
  absl::Status earlier_refusal_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_WRITE_TASK_H_
