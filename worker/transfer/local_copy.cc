#include "worker/transfer/local_copy.h"

#include <memory>
#include <utility>

#include "base/errors.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {
namespace {

class CopyTask final : public Task {
 public:
  CopyTask(SessionContext& session, HandlePtr source, HandlePtr output,
           MemoryPool& memory)
      : Task(Credit::ForOp(1),
             {.inputs = {std::move(source)}, .memory = &memory}),
        session_(session),
        output_(std::move(output)),
        probe_(session.recording) {}

 private:
  int64_t BytesNeeded() const override { return output_->spec().bytes(); }

  std::string Name() const override {
    return absl::StrCat(output_->id(), " (a copy of ", inputs()[0]->id(), ")");
  }

  void Start() override {
    WhenFilled(session_, inputs(), [this](absl::Status status) {
      status.Update(InheritedError());
      if (!status.ok()) return Conclude(status);
      if (status = StartCopy(); !status.ok()) Conclude(Blame(status));
    });
  }

  // If this returns OK, the task may already have been destroyed.
  absl::Status StartCopy() {
    const TensorHandle& source = *inputs()[0];
    FARHAND_RETURN_IF_ERROR(reservation().status());
    FARHAND_ASSIGN_OR_RETURN(BufferSlice from, RowMajorBytes(source));
    FARHAND_ASSIGN_OR_RETURN(buffer_, reservation()->Allocate(BytesNeeded()));
    probe_.Begin();
    CopyBetween(
        session_, source.place()->device, std::move(from),
        output_->place()->device, {buffer_, 0, BytesNeeded()},
        [this](const absl::Status& status) { Conclude(Blame(status)); });
    return absl::OkStatus();
  }

  absl::Status Blame(const absl::Status& status) const {
    if (status.ok()) return status;
    session_.worker.counters->Count(ErrorKind::kTransfer);
    return WithContext(
        "transfer to " + session_.devices[output_->place()->device].label,
        status);
  }

  void Conclude(const absl::Status& status) {
    probe_.Record(
        {.kind = v1::Trace::COPY,
         .name = session_.devices[inputs()[0]->place()->device].short_name,
         .device = output_->place()->device,
         .id = output_->id().op(),
         .bytes = BytesNeeded(),
         .failed = !status.ok()});
    status.ok()
        ? output_->SetValue(StridedTensor::RowMajor(output_->spec(), buffer_))
        : session_.handles.FailCopy(*output_, status);
    Finish();
  }

  SessionContext& session_;
  const HandlePtr output_;
  BufferPtr buffer_;
  Probe probe_;
};

absl::Status TryCopy(SessionContext& session, uint64_t op_id, HandlePtr source,
                     uint64_t device) {
  FARHAND_RETURN_IF_ERROR(source->status());
  FARHAND_ASSIGN_OR_RETURN(DeviceResources* const resources,
                           session.devices.ResourcesOf(device));
  if (source->place()->device == device)
    return Invalid("handle ", source->id(), " is already on device ", device);
  auto output = std::make_shared<TensorHandle>(HandleId(op_id), source->spec(),
                                               session.devices[device].place);
  FARHAND_RETURN_IF_ERROR(session.handles.table().Add(output));
  session.executor.Submit(
      std::make_unique<CopyTask>(session, std::move(source), output,
                                 resources->memory()),
      {output});
  return absl::OkStatus();
}

}  // namespace

absl::Status SubmitLocalCopy(SessionContext& session, uint64_t op_id,
                             HandlePtr source, uint64_t device) {
  const absl::Status status =
      TryCopy(session, op_id, std::move(source), device);
  return status.ok()
             ? status
             : session.handles.RefuseCopy(op_id, Credit::ForOp(1), status);
}

}  // namespace farhand::internal
