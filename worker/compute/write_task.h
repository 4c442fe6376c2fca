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
  // Goes into the error if the write fails, to tell the client which array.
  uint64_t token = 0;
  // The user has seen the error of an earlier refusal, so do not pass it on.
  bool forgets_refusal = false;
};

// An op whose output is the next value of its first input. If nothing else can
// reach that input's buffer, the op writes into the buffer instead of a copy.
//
// `terms` is set for a WRITE entry, which can be "refused": if the op fails,
// the output handle fails too but keeps the old value, and the next write goes
// on from that value.
//
// On a GPU, a write in place "runs ahead": like any other op, it is queued
// behind its inputs' kernels, and its output is ready at once. A refusal then
// shows only in the buffer; see Filling::refused().
class WriteTask final : public OpTask {
 public:
  WriteTask(SessionContext& session, Order&& order, const WriteTerms* terms)
      : OpTask(session, std::move(order)),
        terms_(terms != nullptr ? std::optional(*terms) : std::nullopt) {}

 private:
  void Prepare() override;
  void Start() override;
  MemoryForecast Forecast() const override;
  bool GainsByWaiting() const override;
  bool WritesInPlace() const override;
  bool ResolvesAtLaunch() const override {
    return !terms_.has_value() || runs_ahead_;
  }
  void Amend(Stream::Work& work) const override;
  void Resolve(const absl::Status& status) override;

  // Whether the op's kernels can be given one buffer for input and output.
  bool CanWriteInPlace() const;
  bool OwnsArray() const;
  // If the first input is the output of a write that ran ahead and was refused,
  // makes it a good tensor with the kept value.
  void TakeUpRefusedBuffer();
  // Puts a ready handle with `value` in the place of the first input.
  void ReplaceArray(StridedTensor value);
  // The first input's value in the output's shape, for a refused write to keep.
  // Empty if that value is missing, is not intact, or cannot take the shape.
  std::optional<StridedTensor> OldValue();

  const std::optional<WriteTerms> terms_;
  absl::Status earlier_refusal_;
  mutable bool in_place_ = false;
  bool runs_ahead_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_WRITE_TASK_H_
