#include "worker/torch/torch_handler.h"

#include <memory>
#include <utility>

#include "base/errors.h"
#include "worker/torch/requests.h"

namespace farhand::internal {

absl::Status TorchHandler::Declare(uint64_t op_id, uint64_t device,
                                   uint64_t bytes) {
  const Credit credit = Credit::ForTorch(0);
  if (device >= session_.devices.size()) {
    return session_.handles.RefuseCopy(op_id, credit,
                                       Invalid("there is no device ", device));
  }
  run_.credit = run_.credit + credit;
  auto storage =
      std::make_shared<TensorHandle>(HandleId(op_id), TensorSpec(), in_engine_);
  storage->Fail(not_a_tensor_);
  FARHAND_RETURN_IF_ERROR(session_.handles.table().Add(storage));
  ++storages_;
  run_.last_storage = op_id;
  run_.requests.append(
      BytesOf(pytorch::Request{.kind = RequestKind::kDeclare,
                               .device = static_cast<uint32_t>(device),
                               .id = op_id,
                               .size = bytes}));
  return absl::OkStatus();
}

void TorchHandler::Instruct(std::string_view instruction, std::string_view data,
                            uint64_t token) {
  run_.credit =
      run_.credit + Credit::ForTorch(instruction.size() + data.size());
  AppendInstruction(run_.requests, instruction, data.size());
  if (!data.empty()) {
    run_.requests.append(data);
    session_.worker.counters->bytes_from_clients += std::ssize(data);
    Probe probe(session_.recording);
    probe.Begin();
    probe.Record({.kind = v1::Trace::UPLOAD, .bytes = std::ssize(data)});
  }
  run_.token = token;
  if (token != 0) Submit();
}

void TorchHandler::Import(std::string_view instruction, HandlePtr tensor) {
  SubmitImport(session_, queue_, instruction, std::move(tensor));
}

absl::Status TorchHandler::Export(std::string_view instruction, uint64_t op_id,
                                  const absl::StatusOr<TensorSpec>& spec) {
  const absl::StatusOr<DeviceResources*> cpu =
      spec.ok() ? session_.devices.ResourcesOf(kCpuDevice) : spec.status();
  if (!cpu.ok()) {
    return session_.handles.RefuseCopy(
        op_id, Credit::ForTorch(instruction.size()), cpu.status());
  }
  const auto output = std::make_shared<TensorHandle>(
      HandleId(op_id), *spec, session_.devices[kCpuDevice].place);
  FARHAND_RETURN_IF_ERROR(session_.handles.table().Add(output));
  SubmitExport(session_, queue_, instruction, output, (*cpu)->memory());
  return absl::OkStatus();
}

void TorchHandler::FreeIfStorage(HandleId id) {
  const absl::StatusOr<HandlePtr> handle = session_.handles.table().Get(id);
  if (!handle.ok() || (*handle)->place() != in_engine_) return;
  --storages_;
  run_.requests.append(
      BytesOf(pytorch::Request{.kind = RequestKind::kRelease, .id = id.op()}));
}

void TorchHandler::Submit() {
  if (!run_.requests.empty())
    SubmitRun(session_, queue_, std::exchange(run_, {}));
}

void TorchHandler::AddTo(v1::SessionReport& report) const {
  const EngineProcess* const engine = queue_.engine();
  if (engine == nullptr) return;
  report.set_bytes(report.bytes() + engine->bytes_held());
  report.add_largest(
      absl::StrCat(storages_, " storages in a PyTorch engine (pid ",
                   engine->pid(), "), ", FormatBytes(engine->bytes_held())));
}

}  // namespace farhand::internal
