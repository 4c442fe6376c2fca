// How the PyTorch backend calls Farhand's client. The two are separate shared
// objects, each with a C++ library of its own. So only plain data and abstract
// classes cross between them, and no exception does.
//
// Every method is thread-safe. One that fails returns false or null, and leaves
// its error with the calling thread, for farhand._core.raise_torch_error().

#ifndef FARHAND_PYTORCH_WIRE_CLIENT_API_H_
#define FARHAND_PYTORCH_WIRE_CLIENT_API_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace farhand::pytorch {

// An immutable tensor, as behind a farhand.Array, or else a storage: mutable
// memory in an engine. Destroying the object releases it on its worker.
class RemoteHandle {
 public:
  virtual ~RemoteHandle() = default;

  // The number by which an instruction names a storage.
  virtual uint64_t id() const = 0;
  // Whether a storage is known to have gone with its engine or its worker.
  virtual bool lost() const = 0;
  // Waits for a tensor, and copies its elements to `destination`.
  virtual bool Fetch(void* destination) const = 0;
};
using RemoteHandlePtr = std::unique_ptr<RemoteHandle>;

struct Instruction {
  std::string_view bytes;  // See instructions.h.
  // The storages that it names. It is refused if one of them is lost.
  std::span<const RemoteHandle* const> storages;
};

// The value of farhand::DType::kUInt8.
inline constexpr uint8_t kBytesDType = 6;

struct ExportSpec {
  uint8_t dtype;  // A farhand::DType.
  std::span<const int64_t> shape;
  // Whether the tensor stays on the worker's CPU, which every export passes.
  bool stays_on_host;
};

// One device of one session.
class RemoteDevice {
 public:
  struct Facts {
    // Equal for two devices exactly if they share an engine.
    const void* engine;
    uint32_t index;  // Among its worker's devices.
    bool is_gpu;
    int64_t memory_limit;
    int64_t host_memory_limit;  // Of its worker's CPU.
    const void* session;        // Only to compare with.
    std::string_view label;
  };

  // Takes the result of an instruction.
  class ResultSink {
   public:
    virtual void Take(std::string_view result) = 0;

   protected:
    ~ResultSink() = default;
  };

  virtual ~RemoteDevice() = default;

  virtual const Facts& facts() const = 0;

  // These wait for room in the window, and for nothing else.
  virtual RemoteHandle* NewStorage(int64_t bytes) const = 0;
  virtual bool Issue(const Instruction& instruction,
                     std::string_view data) const = 0;
  // The instruction's data is `tensor`, from anywhere in the session.
  virtual bool Import(const Instruction& instruction,
                      const RemoteHandle& tensor) const = 0;
  // A tensor of the instruction's result.
  virtual RemoteHandle* Export(const Instruction& instruction,
                               const ExportSpec& spec) const = 0;

  // Waits for the instruction's result.
  virtual bool Ask(const Instruction& instruction, ResultSink& sink) const = 0;

  // The token of the calling thread's last error, or 0; see Opcode::kForget.
  virtual uint64_t ErrorToken() const = 0;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_WIRE_CLIENT_API_H_
