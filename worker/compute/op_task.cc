#include "worker/compute/op_task.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/allocation.h"
#include "base/errors.h"
#include "device/timed_launch.h"
#include "kernels/gpu_plugin.h"
#include "kernels/scratch.h"
#include "worker/compute/cpu_fallback.h"

namespace farhand::internal {
namespace {

// A CPU op of up to this many element operations runs on the session's strand,
// because waking another thread would cost more than the op does.
constexpr double kInlineCost = 1 << 14;

}  // namespace

absl::Status OpSignature::Blame(const absl::Status& error) const {
  if (error.ok()) return error;
  return WithContext(
      absl::StrCat(op.PublicName(attrs), " on ", device.label, origin), error);
}

OpTask::OpTask(SessionContext& session, Order&& order)
    : Task(order.credit, std::move(order.needs)),
      session_(session),
      signature_(std::move(order.signature)),
      outputs_(std::move(order.outputs)),
      cost_(order.cost),
      launches_(*order.launches),
      on_host_(order.on_host),
      probe_(session.recording) {
  if (session.worker.options.observe_op) arrival_ = Clock::now();
}

std::string OpTask::Name() const {
  return absl::StrCat(outputs_[0]->id(), " (",
                      op().PublicName(signature_->attrs), " on ",
                      signature_->device.short_name, ")");
}

// ---- Memory ----

int64_t OpTask::BytesNeeded() const {
  if (TryView().has_value()) return 0;
  int64_t bytes = ScratchBytes();
  if (WritesInPlace()) return bytes;
  for (const HandlePtr& output : outputs_) bytes += output->spec().bytes();
  return bytes;
}

MemoryForecast OpTask::Forecast() const {
  if (op().view != nullptr && !op().may_copy)
    return {.shares_first_input = true};
  return {.bytes = BytesNeeded(),
          .exact = op().view == nullptr && ScratchBytes() == 0};
}

int64_t OpTask::ScratchBytes() const {
  if (on_host_ || (!on_gpu() && !signature_->takes_cpu_scratch)) return 0;
  absl::InlinedVector<PlannedInput, 4> planned;
  for (const HandlePtr& input : inputs())
    planned.push_back({input->spec(), input->value()});
  return on_gpu() ? GpuScratchBytes(op().name, signature_->attrs, planned,
                                    session_.worker.devices.workspace_limit())
                  : CpuScratchBytes(op(), signature_->attrs, planned);
}

bool OpTask::IsLastUserOfFirstInput(int64_t own_uses) const {
  const HandlePtr& first = inputs()[0];
  const BufferPtr& buffer = first->value()->buffer;
  if (first.use_count() == own_uses && buffer.use_count() == 1) return true;
  if (gpu_stream() == nullptr) return false;

  // For each handle to the buffer, the references that are not accounted for.
  absl::flat_hash_map<const TensorHandle*, int64_t> others = {
      {first.get(), first.use_count() - own_uses}};
  const auto account_for = [&](const HandlePtr& handle) {
    if (handle->value() != nullptr && handle->value()->buffer == buffer)
      --others.try_emplace(handle.get(), handle.use_count()).first->second;
  };
  int64_t results = 0;
  for (const OpTask* const task : launches_.in_flight) {
    std::ranges::for_each(task->inputs(), account_for);
    std::ranges::for_each(task->outputs_, account_for);
    results +=
        std::ranges::count(task->results_, buffer, &StridedTensor::buffer);
  }
  return buffer.use_count() == results + std::ssize(others) &&
         std::ranges::all_of(
             others, [](const auto& other) { return other.second == 0; });
}

bool OpTask::AllocateOrConclude() {
  absl::Status status = InheritedError();
  status.Update(session_.devices.Fault(device()));
  if (status.ok()) status = signature_->Blame(Allocate());
  if (status.ok()) return true;
  Conclude(status);
  return false;
}

absl::Status OpTask::Allocate() {
  FARHAND_RETURN_IF_ERROR(reservation().status());
  if (WritesInPlace()) {
    const StridedTensor& old = *inputs()[0]->value();
    results_.push_back(StridedTensor::RowMajor(old.spec, old.buffer));
    results_[0].layout.offset = old.layout.offset;
    return absl::OkStatus();
  }
  for (const HandlePtr& output : outputs_) {
    FARHAND_ASSIGN_OR_RETURN(BufferPtr buffer,
                             reservation()->Allocate(output->spec().bytes()));
    results_.push_back(
        StridedTensor::RowMajor(output->spec(), std::move(buffer)));
  }
  return absl::OkStatus();
}

// ---- Running ----

void OpTask::Prepare() {
  // A GPU has one thread that launches for all sessions, so the op waits here.
  // If the loading fails, the kernel gives the error.
  const std::shared_ptr<Completion> loaded =
      gpu_stream() != nullptr && GpuKernelNeedsLibraries(op())
          ? session_.worker.devices.LoadLibraries(static_cast<int>(device()))
          : nullptr;
  if (loaded == nullptr) return Proceed();
  loaded->OnResolved(
      [this, enter = session_.enter] { enter([this] { Proceed(); }); });
}

void OpTask::Start() {
  if (std::optional<Layout> view = TryView()) {
    probe_.Begin();
    results_.push_back(
        {outputs_[0]->spec(), *std::move(view), inputs()[0]->value()->buffer});
    Conclude(absl::OkStatus());
  } else if (!on_gpu() && cost_ <= kInlineCost) {
    if (!AllocateOrConclude()) return;
    executor().Spend(cost_);
    Conclude(signature_->Blame(RunKernel(nullptr, nullptr)));
  } else if (!InheritedError().ok()) {
    Conclude(InheritedError());
  } else if (on_host_) {
    WhenFilled(session_, inputs(), [this](const absl::Status& filled) {
      filled.ok() ? JoinLaunchQueue() : Conclude(filled);
    });
  } else {
    JoinLaunchQueue();
  }
}

std::optional<Layout> OpTask::TryView() const {
  if (op().view == nullptr || inputs()[0]->value() == nullptr)
    return std::nullopt;
  return op().view(*inputs()[0]->value(), signature_->attrs,
                   outputs_[0]->spec());
}

void OpTask::JoinLaunchQueue() {
  launches_.waiting.push_back(this);
  LaunchWaiting(launches_);
}

void OpTask::LaunchWaiting(LaunchQueue& launches) {
  while (!launches.waiting.empty() &&
         launches.in_flight.size() < launches.capacity) {
    OpTask* const task = launches.waiting.front();
    launches.waiting.pop_front();
    if (task->Launch()) launches.in_flight.push_back(task);
  }
}

bool OpTask::Launch() {
  if (!AllocateOrConclude()) return false;
  on_host_ ? LaunchOnHost() : LaunchOnDevice();
  return true;
}

void OpTask::LaunchOnHost() {
  probe_.Begin();
  ++session_.worker.counters->cpu_fallbacks;
  RunOnCpu(session_,
           {signature_->cpu_kernel, op(), signature_->attrs, device(), inputs(),
            results_, &cancelled()},
           launches_.stream,
           [this, done = WhenDone()](const absl::Status& status) mutable {
             std::move(done)(signature_->Blame(status));
           });
}

void OpTask::LaunchOnDevice() {
  ThreadPool* const helpers = on_gpu() ? nullptr : &launches_.stream->threads();
  Stream::Work work = {.run =
                           [this, helpers](internal::Launch* launch) {
                             return RunKernel(launch, helpers);
                           },
                       .blame =
                           [this](const absl::Status& error) {
                             return signature_->Blame(error);
                           }};
  Amend(work);
  for (const HandlePtr& input : inputs()) {
    const FillingPtr& filled = input->value()->buffer->filled();
    if (filled != nullptr && filled != work.overwrites)
      work.reads.push_back(filled);
  }
  const FillingPtr finished = launches_.stream->Launch(std::move(work));
  for (const StridedTensor& result : results_)
    result.buffer->SetFilled(finished);
  // On a GPU the outputs are ready now, so that the next op can be queued
  // behind this one at once. Code that reads the elements waits in
  // WhenFilled().
  for (size_t i = 0; on_gpu() && ResolvesAtLaunch() && i < outputs_.size(); ++i)
    outputs_[i]->SetValue(results_[i]);
  finished->OnResolved([finished, done = WhenDone()]() mutable {
    std::move(done)(finished->result().status());
  });
}

StatusCallback OpTask::WhenDone() {
  return [this, enter = session_.enter](absl::Status status) {
    enter([this, status = std::move(status)] {
      LaunchQueue& launches = launches_;
      launches.in_flight.erase(std::ranges::find(launches.in_flight, this));
      Conclude(status);
      LaunchWaiting(launches);
    });
  };
}

absl::Status OpTask::RunKernel(internal::Launch* launch, ThreadPool* helpers) {
  if (cancelled()) return absl::CancelledError("cancelled");
  if (probe_.recording() != nullptr) [[unlikely]] {
    launch != nullptr ? TimedLaunch::Of(*launch).Time(probe_.span())
                      : probe_.Begin();
  }
  const absl::Status status = CatchRefusal([&]() -> absl::Status {
    absl::InlinedVector<const StridedTensor*, 4> values;
    for (const HandlePtr& input : inputs()) values.push_back(input->value());
    FARHAND_ASSIGN_OR_RETURN(DeviceResources* const resources,
                             session_.worker.devices.ForThisThread(device()));
    const Kernel kernel =
        on_gpu() ? signature_->gpu_kernel : signature_->cpu_kernel;
    return kernel({signature_->attrs, values, results_, *resources,
                   &*reservation(), launch, Team{helpers, &cancelled()},
                   op().custom});
  });
  if (launch == nullptr) probe_.End();
  FARHAND_RETURN_IF_ERROR(status);
  // A kernel that was cancelled while it ran may have left unfinished results.
  return cancelled() ? absl::CancelledError("cancelled") : absl::OkStatus();
}

// ---- Ending ----

void OpTask::Resolve(const absl::Status& status) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    status.ok() ? outputs_[i]->SetValue(std::move(results_[i]))
                : outputs_[i]->Fail(status);
  }
}

void OpTask::Conclude(const absl::Status& status) {
  if (probe_.recording() != nullptr) [[unlikely]]
    Record(status);
  Resolve(status);
  Count(status);
  Finish();
}

void OpTask::Record(const absl::Status& status) {
  if (!probe_.begun() && cancelled()) probe_.recording()->CountCancelledOp();
  const bool is_gpu_view = on_gpu() && status.ok() && TryView().has_value();
  probe_.Record({.kind = v1::Trace::OP,
                 .name = op().PublicName(signature_->attrs),
                 .device = device(),
                 .id = outputs_[0]->id().op(),
                 .failed = !status.ok(),
                 .view_of = is_gpu_view ? inputs()[0]->id().op() : 0});
}

void OpTask::Count(const absl::Status& status) const {
  const WorkerContext& worker = session_.worker;
  if (status.ok()) {
    ++worker.counters->ops_executed;
    if (worker.options.observe_op) {
      worker.options.observe_op(
          std::chrono::duration<double>(Clock::now() - arrival_).count());
    }
  } else if (cancelled()) {
    ++worker.counters->ops_cancelled;
  } else if (InheritedError().ok()) {
    worker.counters->Count(ErrorKind::kOp);
  }
}

}  // namespace farhand::internal
