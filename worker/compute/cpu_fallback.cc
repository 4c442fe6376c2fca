#include "worker/compute/cpu_fallback.h"

#include <optional>
#include <utility>
#include <vector>

#include "base/allocation.h"
#include "base/status_macros.h"
#include "kernels/scratch.h"

namespace farhand::internal {
namespace {

// The part of the buffer from the tensor's lowest element to its highest.
BufferSlice Extent(const StridedTensor& tensor) {
  if (tensor.spec.elements() == 0) return {tensor.buffer, 0, 0};
  int64_t low = tensor.layout.offset;
  int64_t high = low;
  for (int axis = 0; axis < tensor.spec.rank(); ++axis) {
    (tensor.strides()[axis] < 0 ? low : high) +=
        tensor.strides()[axis] * (tensor.shape()[axis] - 1);
  }
  const int64_t width = ByteWidth(tensor.dtype());
  return {tensor.buffer, low * width, (high - low + 1) * width};
}

// One call of RunOnCpu(). Each step starts some asynchronous operations, and
// the last of them to end starts the next step.
//
//   download -> compute -> upload -> done
class Fallback : public std::enable_shared_from_this<Fallback> {
 public:
  Fallback(SessionContext& session, const FallbackOp& op,
           std::shared_ptr<Stream> stream, StatusCallback then)
      : session_(session),
        op_(op),
        stream_(std::move(stream)),
        then_(std::move(then)) {}

  void Start() { Run(&Fallback::Download, &Fallback::AfterDownload); }

 private:
  using Step = absl::Status (Fallback::*)();
  using Next = void (Fallback::*)();

  void AfterDownload() { Run(&Fallback::Compute, &Fallback::AfterCompute); }
  void AfterCompute() { Run(&Fallback::Upload, &Fallback::End); }

  // The step itself counts as an operation, so that `next` cannot run before
  // the step has started all of the others.
  void Run(Step step, Next next) {
    next_ = next;
    StatusCallback step_started = Operation();
    std::move(step_started)(status_.ok() ? (this->*step)() : status_);
  }

  // Counts one more operation, and returns the callback that ends it.
  StatusCallback Operation() {
    ++operations_;
    return [self = shared_from_this()](const absl::Status& status) {
      self->status_.Update(status);
      if (--self->operations_ == 0) ((*self).*(self->next_))();
    };
  }

  absl::Status Download() {
    FARHAND_ASSIGN_OR_RETURN(const DeviceResources* const cpu,
                             session_.devices.ResourcesOf(kCpuDevice));
    for (const StridedTensor& output : op_.outputs) {
      FARHAND_ASSIGN_OR_RETURN(BufferPtr buffer,
                               cpu->memory().Allocate(output.spec.bytes()));
      outputs_.push_back(
          StridedTensor::RowMajor(output.spec, std::move(buffer)));
    }
    for (const HandlePtr& input : op_.inputs) {
      StridedTensor& copy = inputs_.emplace_back(*input->value());
      if (copy.buffer->immediate()) continue;
      const BufferSlice extent = Extent(copy);
      FARHAND_ASSIGN_OR_RETURN(copy.buffer,
                               cpu->memory().Allocate(extent.size));
      copy.layout.offset =
          extent.size == 0
              ? 0
              : copy.layout.offset - extent.offset / ByteWidth(copy.dtype());
      CopyBetween(session_, op_.device, extent, kCpuDevice,
                  {copy.buffer, 0, extent.size}, Operation());
    }
    return ReserveScratch(cpu->memory());
  }

  absl::Status ReserveScratch(MemoryPool& memory) {
    std::vector<PlannedInput> planned;
    planned.reserve(inputs_.size());
    for (const StridedTensor& input : inputs_)
      planned.push_back({input.spec, &input});
    const int64_t bytes = CpuScratchBytes(op_.definition, op_.attrs, planned);
    scratch_ = memory.TryReserve(bytes);
    return scratch_.has_value() ? absl::OkStatus() : memory.OutOfMemory(bytes);
  }

  absl::Status RunKernel() {
    std::vector<const StridedTensor*> inputs;
    inputs.reserve(inputs_.size());
    for (const StridedTensor& input : inputs_) inputs.push_back(&input);
    FARHAND_ASSIGN_OR_RETURN(DeviceResources* const cpu,
                             session_.worker.devices.ForThisThread(kCpuDevice));
    FARHAND_RETURN_IF_ERROR(
        op_.cpu_kernel({.attrs = op_.attrs,
                        .inputs = inputs,
                        .outputs = outputs_,
                        .resources = *cpu,
                        .scratch = &*scratch_,
                        .team = {&stream_->threads(), op_.cancelled},
                        .custom = op_.definition.custom}));
    return *op_.cancelled ? absl::CancelledError("cancelled")
                          : absl::OkStatus();
  }

  absl::Status Compute() {
    const std::shared_ptr<Event> computed =
        stream_->Launch({.run = [this](Launch* /*launch*/) {
          return CatchRefusal([this] { return RunKernel(); });
        }});
    computed->OnResolved(
        [computed, enter = session_.enter, ended = Operation()]() mutable {
          enter([computed, ended = std::move(ended)]() mutable {
            std::move(ended)(computed->result().status());
          });
        });
    return absl::OkStatus();
  }

  absl::Status Upload() {
    inputs_.clear();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      CopyBetween(session_, kCpuDevice, Extent(outputs_[i]), op_.device,
                  Extent(op_.outputs[i]), Operation());
    }
    return absl::OkStatus();
  }

  void End() {
    inputs_.clear();
    outputs_.clear();
    scratch_.reset();
    std::exchange(then_, nullptr)(status_);
  }

  SessionContext& session_;
  const FallbackOp op_;
  const std::shared_ptr<Stream> stream_;
  StatusCallback then_;

  // The host's copies of the op's inputs and outputs.
  std::vector<StridedTensor> inputs_;
  std::vector<StridedTensor> outputs_;
  std::optional<Reservation> scratch_;
  int operations_ = 0;
  Next next_ = nullptr;
  absl::Status status_;
};

}  // namespace

void RunOnCpu(SessionContext& session, const FallbackOp& op,
              std::shared_ptr<Stream> cpu_stream, StatusCallback then) {
  std::make_shared<Fallback>(session, op, std::move(cpu_stream),
                             std::move(then))
      ->Start();
}

}  // namespace farhand::internal
