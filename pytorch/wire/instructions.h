// The format of the instructions that a client sends to a PyTorch engine. It is
// part of the protocol farhand.v1, so it only ever grows.
//
// A number is a varint, as in Protocol Buffers; a signed one is zigzagged. A
// real is 8 bytes. A string is its length and then its bytes. A storage is the
// op id of its TORCH_STORAGE entry, and a device its index on the worker. A
// layout is a dtype (c10::ScalarType), LayoutFlag bits, a rank, the sizes and
// the strides.

#ifndef FARHAND_PYTORCH_WIRE_INSTRUCTIONS_H_
#define FARHAND_PYTORCH_WIRE_INSTRUCTIONS_H_

#include <cstdint>

namespace farhand::pytorch {

// The first number of an instruction. The operands follow it.
enum class Opcode : uint8_t {
  // Runs an ATen op whose results the client has predicted.
  //
  //   PyTorch's major and minor version, device, Setting bits, name without
  //   "aten::", description, values, results, a storage for each new tensor
  //
  // The description is a string: the count of arguments, and then a Tag for
  // each. It has all that the results' layouts depend on. The values are a
  // string too, with the rest, and at the end the storage of the default
  // generator if the op draws from that. The results are a string with a Tag
  // for each that is not an argument.
  kCall = 1,
  // Runs an op whose results the client waits for. The operands up to the
  // values are as above, and then comes a storage of no bytes, the ticket. The
  // result is the `results` string, followed by a layout and its storage's size
  // for each tensor that the op writes to.
  kCallAndDescribe = 2,
  // ticket, storages... Gives the new tensors of that call their storages.
  kAdopt = 3,

  // storage. Allocates it now, and not at its first use.
  kAllocate = 4,
  // storage, bytes. Keeps the contents that still fit.
  kResize = 5,
  // storage, offset, whether this is the first piece of a copy to all of it,
  // whether it is the last piece of its copy. Writes the instruction's data
  // there.
  kWrite = 6,
  // storage, offset, bytes. The result is those bytes.
  kRead = 7,

  // device. Waits for it. Fails if there has been an error that the client has
  // not seen.
  kSynchronize = 8,
  // token. The program has seen the error with this token. Storages that the
  // error merely kept an op from changing can be used again.
  kForget = 9,

  // storage, whether it is its device's default, seed, state as a string. Makes
  // the storage stand for a generator. The state replaces the seed, unless it
  // is empty.
  kSetGenerator = 10,
  // storage. The result is the state of that generator.
  kGetGenerator = 11,

  // device. The result is the bytes in use there, and its limit.
  kMemoryInfo = 12,
  // storage. Once its device is idle, writes a time in seconds to it, a real.
  kClock = 13,
  // Gives back the memory that the engine keeps for reuse.
  kEmptyCache = 14,
};

// A kind of argument or result. Each comment gives what follows the tag, and
// after a semicolon what an argument has among the values.
enum class Tag : uint8_t {
  kNone = 0,
  kUndefinedTensor = 1,
  kTensor = 2,  // layout; storage, offset in elements.
  // A tensor in the client's memory, such as the 2 of `x * 2`.
  kHostTensor = 3,  // layout; its bytes as a string.
  kList = 4,        // count, that many tags.
  kBool = 5,        // number.
  kInt = 6,         // signed number.
  kReal = 7,        // real.
  kString = 8,      // string.
  kDevice = 9,      // Nothing: it is the op's device.
  kGenerator = 10,  // ; storage.
  // Scalars that shapes do not depend on.
  kIntValue = 11,       // ; signed number.
  kUnsignedValue = 12,  // ; number.
  kRealValue = 13,      // ; real.
  kComplexValue = 14,   // ; two reals.
};

enum LayoutFlag : uint8_t {
  kConjugate = 1 << 0,
  kNegative = 1 << 1,
  kWrappedNumber = 1 << 2,
};

// PyTorch's global settings that change what an op computes.
enum Setting : uint16_t {
  kDefaultDTypeBits = 0x3f,  // A c10::ScalarType.
  kDeterministic = 1 << 6,
  kDeterministicWarnsOnly = 1 << 7,
  kWithoutMkldnn = 1 << 8,
  kWithoutCudnn = 1 << 9,
  kCudnnBenchmark = 1 << 10,
  kCudnnDeterministic = 1 << 11,
  kCudnnTf32 = 1 << 12,
  kCublasTf32 = 1 << 13,
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_WIRE_INSTRUCTIONS_H_
