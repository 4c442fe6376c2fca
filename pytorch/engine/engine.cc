#include "pytorch/engine/engine.h"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
#include <pthread.h>

#include <chrono>
#include <cstring>
#include <mutex>
#include <utility>

#include "pytorch/engine/call.h"
#include "pytorch/engine/host_memory.h"

namespace farhand::pytorch {
namespace {

// After so long without work, memory that is kept for reuse is given back.
constexpr int kIdleMilliseconds = 10000;

at::Tensor HostBytes(std::string_view bytes) {
  at::Tensor tensor = at::empty({std::ssize(bytes)}, c10::kByte);
  bytes.copy(static_cast<char*>(tensor.data_ptr()), bytes.size());
  return tensor;
}

}  // namespace

Engine::Engine(const std::vector<std::string>& device_names)
    : devices_(device_names), ledger_(channel_, devices_.size()) {
  ManageHostMemory(ledger_);
}

// ---- Requests ----

void Engine::Serve() {
  // Autograd is the client's business.
  const c10::InferenceMode no_autograd;
  while (true) {
    if (!channel_.AwaitRequest(kIdleMilliseconds)) EmptyCaches();
    Request request = {};
    channel_.Read(&request, sizeof(request));
    Handle(request);
  }
}

void Engine::Handle(const Request& request) {
  switch (request.kind) {
    case Request::Kind::kDeclare:
      return storages_.Declare(request.id, request.device,
                               static_cast<int64_t>(request.size));
    case Request::Kind::kRelease:
      return storages_.Release(request.id);
    case Request::Kind::kInstruction:
    case Request::Kind::kInstructionWithoutData:
      instruction_.resize(request.size);
      channel_.Read(instruction_.data(), request.size);
      if (request.kind == Request::Kind::kInstruction) {
        unread_data_ = request.data_size;
      } else {
        failed_data_ = failures_.FromPeer(channel_.ReadText(request.data_size));
      }
      return Execute(instruction_);
    case Request::Kind::kReport:
      return Report(/*with_result=*/request.size != 0);
    case Request::Kind::kEarlierLoss: {
      const FailurePtr loss =
          failures_.FromPeer(channel_.ReadText(request.size));
      failures_.NoteUnreported(loss, /*has_outputs=*/true);
      return storages_.SetEarlierLoss(loss);
    }
    case Request::Kind::kLabel:
      return devices_.SetLabel(request.device, channel_.ReadText(request.size));
    case Request::Kind::kStartTiming:
      return timeline_.Start(static_cast<int64_t>(request.id));
    case Request::Kind::kStopTiming:
      return timeline_.Stop();
  }
  Die("the engine and the worker are of different releases");
}

void Engine::Report(bool with_result) {
  const Result result = with_result ? std::move(result_) : Result();
  result_ = {};
  Reply reply = {.kind = Reply::Kind::kDone,
                 .ops = std::exchange(ops_to_report_, 0)};
  std::string error;
  std::string_view payload;
  if (const auto* const text = std::get_if<std::string>(&result)) {
    payload = *text;
  } else if (const auto* const tensor = std::get_if<at::Tensor>(&result)) {
    payload = {static_cast<const char*>(tensor->const_data_ptr()),
               tensor->nbytes()};
  } else {
    constexpr size_t kLongestMessage = 4096;
    const Failure& failure = *std::get<FailurePtr>(result);
    reply.kind = Reply::Kind::kFailed;
    error.assign(reinterpret_cast<const char*>(&failure.header),
                 sizeof(failure.header));
    payload = error.append(failure.message, 0, kLongestMessage);
  }
  reply.size = payload.size();
  ledger_.Settle(devices_);
  timeline_.SendFinished();
  channel_.Write(reply, payload);
  if (with_result) channel_.Flush();
  // The worker may now give that room to others.
  TrimHostMemory(/*most_kept=*/ledger_.limit(kHostDevice) / 8);
}

void Engine::EmptyCaches() {
  Try([&] { devices_.EmptyCaches(); }, [] { return "freeing memory"; });
  TrimHostMemory(/*most_kept=*/0);
  ledger_.Settle(devices_);
}

// ---- Instructions ----

template <typename Step, typename Context>
FailurePtr Engine::Try(const Step& step, const Context& context) {
  try {
    step();
    return nullptr;
  } catch (const Inherited& inherited) {
    return failures_.Inherit(inherited.failure);
  } catch (const std::exception& error) {
    devices_.DieIfRuined();
    return failures_.FromException(error, context());
  }
}

template <typename Step>
void Engine::Change(Reader& instruction, std::string_view what,
                    const Step& step) {
  // If it was lost with the last engine, it has failed already.
  Storage* const storage = storages_.Find(instruction.Number());
  if (storage == nullptr) return;
  const FailurePtr failure = Try(
      [&] { step(*storage); },
      [&] { return c10::str(what, " on ", devices_.Label(storage->device)); });
  if (failure == nullptr) return;
  storage->Fail(failure);
  failures_.NoteUnreported(failure, /*has_outputs=*/true);
}

void Engine::Execute(std::string_view bytes) {
  Reader instruction(bytes);
  if (FailurePtr failure = Try([&] { result_ = Dispatch(instruction); },
                               [] { return "the PyTorch engine"; }))
    result_ = std::move(failure);
  channel_.Skip(std::exchange(unread_data_, 0));
  failed_data_ = nullptr;
}

Engine::Result Engine::Dispatch(Reader& instruction) {
  const auto opcode = instruction.Kind<Opcode>();
  switch (opcode) {
    case Opcode::kCall:
    case Opcode::kCallAndDescribe:
      return RunCall(opcode, instruction);
    case Opcode::kAdopt:
      Adopt(instruction);
      return {};
    case Opcode::kAllocate:
      Change(instruction, "aten::empty",
             [&](Storage& storage) { storages_.Allocate(storage); });
      return {};
    case Opcode::kResize:
      Change(instruction, "aten::resize_", [&](Storage& storage) {
        storages_.Resize(storage, instruction.Size());
      });
      return {};
    case Opcode::kWrite:
      Change(instruction, "aten::copy_",
             [&](Storage& storage) { Write(storage, instruction); });
      return {};
    case Opcode::kRead:
      return Read(instruction);
    case Opcode::kSynchronize:
      devices_.Synchronize(instruction.Number());
      failures_.ThrowIfAnyUnseen();
      return {};
    case Opcode::kForget:
      failures_.Forget(instruction.Number());
      return {};
    case Opcode::kSetGenerator:
      Change(instruction, "setting a generator",
             [&](Storage& storage) { SetGenerator(storage, instruction); });
      return {};
    case Opcode::kGetGenerator:
      return GetGenerator(instruction);
    case Opcode::kMemoryInfo: {
      const uint64_t device = instruction.Number();
      devices_.Use(device);
      const Grant grant = ledger_.Inquire(static_cast<uint32_t>(device));
      return std::string(
          Writer().Number(grant.in_use).Number(grant.limit).bytes());
    }
    case Opcode::kClock:
      Change(instruction, "recording an event",
             [&](Storage& storage) { WriteClock(storage); });
      return {};
    case Opcode::kEmptyCache:
      EmptyCaches();
      return {};
  }
  TORCH_CHECK_NOT_IMPLEMENTED(false, "unknown instruction ",
                              static_cast<int>(opcode));
}

Engine::Result Engine::RunCall(Opcode opcode, Reader& instruction) {
  Call call(instruction, devices_, storages_, failures_, timeline_);
  std::string answer;
  FailurePtr failure = Try(
      [&] {
        if (opcode == Opcode::kCall) return call.RunAsPredicted(instruction);
        answer = call.RunAndDescribe(instruction);
      },
      [&] { return call.Context(); });
  if (failure == nullptr) {
    ++ops_to_report_;
    return answer;
  }
  const bool has_outputs = call.Fail(failure);
  if (opcode == Opcode::kCall) failures_.NoteUnreported(failure, has_outputs);
  return failure;
}

void Engine::Adopt(Reader& instruction) {
  const uint64_t ticket = instruction.Number();
  for (size_t i = 0; !instruction.done(); ++i) {
    Change(instruction, "keeping a result", [&](Storage& storage) {
      const at::Tensor result =
          std::move(storages_.Get(ticket).extras().results.at(i));
      storages_.Adopt(storage, Layout::DenseOf(result), result);
    });
  }
}

void Engine::Write(Storage& storage, Reader& instruction) {
  if (failed_data_ != nullptr) throw Inherited{failed_data_};
  const int64_t offset = instruction.Size();
  const bool starts_over = instruction.Number() != 0;
  const bool is_last_piece = instruction.Number() != 0;
  const Timeline::Scope timed(timeline_, "(copy into PyTorch)", storage.device);
  const at::Tensor destination =
      storages_.Bytes(storage, offset, static_cast<int64_t>(unread_data_));
  const at::Tensor host = destination.is_cpu()
                              ? destination
                              : at::empty(destination.sizes(), c10::kByte);
  channel_.Read(host.data_ptr(), std::exchange(unread_data_, 0));
  // From pageable memory, CUDA has taken the bytes by the time that it returns.
  if (!destination.is_cpu()) destination.copy_(host, /*non_blocking=*/true);
  if (starts_over) {
    storage.failure = nullptr;
    storage.has_value = false;
  }
  if (is_last_piece) storage.NoteWritten(/*wholly=*/false);
}

at::Tensor Engine::Read(Reader& instruction) {
  Storage& storage = storages_.Get(instruction.Number());
  const int64_t offset = instruction.Size();
  storage.CheckUsable();
  failures_.ThrowIfOrphanUnseen();
  const Timeline::Scope timed(timeline_, "(copy out of PyTorch)",
                              storage.device);
  return storages_.Bytes(storage, offset, instruction.Size()).cpu();
}

void Engine::SetGenerator(Storage& storage, Reader& instruction) {
  const bool is_default = instruction.Number() != 0;
  const uint64_t seed = instruction.Number();
  const std::string_view state = instruction.String();
  at::Generator generator =
      at::globalContext().defaultGenerator(devices_.Use(storage.device));
  if (!is_default) generator = generator.clone();
  const std::lock_guard lock(generator.mutex());
  state.empty() ? generator.set_current_seed(seed)
                : generator.set_state(HostBytes(state));
  storage.extras().generator = generator;
}

at::Tensor Engine::GetGenerator(Reader& instruction) {
  Storage& storage = storages_.Get(instruction.Number());
  storage.CheckUsable();
  const std::optional<at::Generator>& generator = storage.extras().generator;
  TORCH_CHECK_VALUE(generator.has_value(), "the storage is not a generator");
  return generator->get_state();
}

void Engine::WriteClock(Storage& storage) {
  devices_.Synchronize(storage.device);
  const double seconds =
      std::chrono::duration<double>(
          std::chrono::steady_clock::now().time_since_epoch())
          .count();
  storages_.Bytes(storage, 0, sizeof(seconds))
      .copy_(HostBytes(Writer().Real(seconds).bytes()));
  storage.NoteWritten(/*wholly=*/true);
}

}  // namespace farhand::pytorch

void FarhandServeEngine(const char* const* devices) {
  using namespace farhand::pytorch;  // NOLINT(google-build-using-namespace)
  std::vector<std::string> names;
  while (*devices != nullptr) names.emplace_back(*devices++);
  pthread_setname_np(pthread_self(), "farhand-torch");
  NameCrashingOps();
  try {
    (new Engine(names))->Serve();
  } catch (const std::exception& error) {
    Die(MessageOf(error));
  }
}
