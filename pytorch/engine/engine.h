#ifndef FARHAND_PYTORCH_ENGINE_ENGINE_H_
#define FARHAND_PYTORCH_ENGINE_ENGINE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pytorch/engine/channel.h"
#include "pytorch/engine/devices.h"
#include "pytorch/engine/failures.h"
#include "pytorch/engine/ledger.h"
#include "pytorch/engine/storages.h"
#include "pytorch/engine/timeline.h"
#include "pytorch/wire/codec.h"

namespace farhand::pytorch {

// Carries out one session's instructions, in order, on one thread. An
// instruction that fails marks what it was to make or change, and the engine
// goes on with the next.
class Engine {
 public:
  explicit Engine(const std::vector<std::string>& device_names);

  // The process ends when the worker closes its socket.
  [[noreturn]] void Serve();

 private:
  // Of the last instruction. A tensor is of bytes, and on the CPU.
  using Result = std::variant<std::string, at::Tensor, FailurePtr>;

  void Handle(const Request& request);
  void Report(bool with_result);
  void EmptyCaches();

  void Execute(std::string_view bytes);
  Result Dispatch(Reader& instruction);
  // Runs `step`, and returns its failure or null. `context()` says what failed.
  template <typename Step, typename Context>
  FailurePtr Try(const Step& step, const Context& context);
  // For an instruction that changes the storage which it names first. If `step`
  // fails, so does the storage.
  template <typename Step>
  void Change(Reader& instruction, std::string_view what, const Step& step);

  Result RunCall(Opcode opcode, Reader& instruction);
  void Adopt(Reader& instruction);
  void Write(Storage& storage, Reader& instruction);
  at::Tensor Read(Reader& instruction);
  void SetGenerator(Storage& storage, Reader& instruction);
  at::Tensor GetGenerator(Reader& instruction);
  void WriteClock(Storage& storage);

  Channel channel_;
  Devices devices_;
  Ledger ledger_;
  Failures failures_;
  Storages storages_{devices_, ledger_, failures_};
  Timeline timeline_{channel_, devices_};

  std::string instruction_;
  // The present instruction's data: how much the channel still has of it, or
  // the failure that stands for it.
  uint64_t unread_data_ = 0;
  FailurePtr failed_data_;
  Result result_;
  uint64_t ops_to_report_ = 0;
};

}  // namespace farhand::pytorch

// What engine.py calls. `devices` has PyTorch's name for each of the worker's,
// and ends with a null pointer.
extern "C" [[gnu::visibility("default"), noreturn]] void FarhandServeEngine(
    const char* const* devices);

#endif  // FARHAND_PYTORCH_ENGINE_ENGINE_H_
