#include "worker/torch/engine_tasks.h"

#include <memory>
#include <utility>

#include "base/errors.h"
#include "worker/torch/requests.h"
#include "worker/transfer/payload.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {
namespace {

// The base of these tasks. Start() must lead to Send() or Withdraw().
class EngineTask : public Task {
 protected:
  EngineTask(SessionContext& session, EngineQueue& queue, Credit credit,
             Needs&& needs)
      : Task(credit, std::move(needs)), session_(session), queue_(queue) {
    parcel_.task = this;
    parcel_.recording = session.recording;
    parcel_.done = [this](absl::StatusOr<std::string> result) {
      Conclude(std::move(result));
      Finish();
    };
    queue_.Add(parcel_);
  }

  SessionContext& session() const { return session_; }
  EngineQueue::Parcel& parcel() { return parcel_; }

  // Calls Proceed() once the engine has finished all earlier parcels.
  void ProceedInTurn() {
    queue_.AwaitTurn(parcel_, [this] { Proceed(); });
  }

  // Each of these may destroy the task.
  void Send(bool with_result) {
    parcel_.requests.Append(ReportRequest(with_result));
    queue_.MarkReady(parcel_);
  }
  void Withdraw() {
    queue_.Withdraw(parcel_);
    Finish();
  }

  virtual void Conclude(absl::StatusOr<std::string>&& /*result*/) {}

 private:
  std::string Activity() const final { return "waits for the PyTorch engine"; }

  SessionContext& session_;
  EngineQueue& queue_;
  EngineQueue::Parcel parcel_;
};

class RunTask final : public EngineTask {
 public:
  RunTask(SessionContext& session, EngineQueue& queue, EngineRun run)
      : EngineTask(
            session, queue, run.credit,
            {.demand = run.token != 0 ? Demand::kCaller : Demand::kNone}),
        entries_(run.credit.ops),
        token_(run.token) {
    parcel().requests = std::move(run.requests);
    parcel().last_storage = run.last_storage;
    parcel().needs_engine = entries_ > 0;
  }

 private:
  std::string Name() const override {
    return absl::StrCat("a run of ", entries_, " PyTorch entries");
  }

  void Start() override { Send(/*with_result=*/token_ != 0); }

  void Conclude(absl::StatusOr<std::string>&& result) override {
    if (token_ == 0) return;
    if (result.ok())
      session().worker.counters->bytes_to_clients += std::ssize(*result);
    session().replier.Answer(token_, std::move(result));
  }

  const int64_t entries_;
  const uint64_t token_;
};

class ImportTask final : public EngineTask {
 public:
  ImportTask(SessionContext& session, EngineQueue& queue,
             std::string_view instruction, HandlePtr tensor)
      : EngineTask(session, queue, Credit::ForTorch(instruction.size()),
                   {.inputs = {std::move(tensor)}}),
        instruction_(instruction) {}

 private:
  std::string Name() const override {
    return absl::StrCat("PyTorch's read of ", inputs()[0]->id());
  }

  void Start() override {
    WhenFilled(session(), inputs(), [this](const absl::Status& filled) {
      AppendRequest(filled.ok() ? HostBytes(*inputs()[0]) : filled);
      Send(/*with_result=*/false);
    });
  }

  static absl::StatusOr<BufferSlice> HostBytes(const TensorHandle& tensor) {
    if (tensor.place()->device != kCpuDevice)
      return Invalid("handle ", tensor.id(), " is not on the CPU");
    return RowMajorBytes(tensor);
  }

  void AppendRequest(const absl::StatusOr<BufferSlice>& data) {
    std::string request;
    data.ok()
        ? AppendInstruction(request, instruction_, data->size)
        : AppendInstructionWithoutData(request, instruction_, data.status());
    parcel().requests = std::move(request);
    if (data.ok())
      parcel().requests.Append(
          BorrowBytes(data->data(), data->size, data->buffer));
  }

  const std::string instruction_;
};

class ExportTask final : public EngineTask {
 public:
  ExportTask(SessionContext& session, EngineQueue& queue,
             std::string_view instruction, HandlePtr output, MemoryPool& memory)
      : EngineTask(session, queue, Credit::ForTorch(instruction.size()),
                   {.memory = &memory}),
        output_(std::move(output)) {
    std::string request;
    AppendInstruction(request, instruction, /*data_size=*/0);
    parcel().requests = std::move(request);
  }

 private:
  int64_t BytesNeeded() const override { return output_->spec().bytes(); }

  std::string Name() const override {
    return absl::StrCat(output_->id(), " (a copy of a PyTorch tensor)");
  }

  // Memory that was taken sooner would be missing for the ops before this one.
  void Prepare() override { ProceedInTurn(); }

  void Start() override {
    const absl::Status status = Allocate();
    if (status.ok()) return Send(/*with_result=*/true);
    output_->Fail(status);
    Withdraw();
  }

  absl::Status Allocate() {
    FARHAND_RETURN_IF_ERROR(InheritedError());
    absl::StatusOr<BufferPtr> buffer =
        reservation().ok() ? reservation()->Allocate(BytesNeeded())
                           : reservation().status();
    if (buffer.ok()) parcel().destination = *buffer;
    return WithContext(
        "copying a PyTorch tensor to " + session().devices[kCpuDevice].label,
        buffer.status());
  }

  void Conclude(absl::StatusOr<std::string>&& result) override {
    result.ok() ? output_->SetValue(StridedTensor::RowMajor(
                      output_->spec(), std::move(parcel().destination)))
                : output_->Fail(result.status());
  }

  const HandlePtr output_;
};

}  // namespace

void SubmitRun(SessionContext& session, EngineQueue& queue, EngineRun run) {
  session.executor.Submit(
      std::make_unique<RunTask>(session, queue, std::move(run)));
}

void SubmitImport(SessionContext& session, EngineQueue& queue,
                  std::string_view instruction, HandlePtr tensor) {
  session.executor.Submit(std::make_unique<ImportTask>(
      session, queue, instruction, std::move(tensor)));
}

void SubmitExport(SessionContext& session, EngineQueue& queue,
                  std::string_view instruction, const HandlePtr& output,
                  MemoryPool& memory) {
  session.executor.Submit(
      std::make_unique<ExportTask>(session, queue, instruction, output, memory),
      {output});
}

}  // namespace farhand::internal
