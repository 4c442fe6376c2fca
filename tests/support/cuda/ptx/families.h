// The meanings of instructions, a source file to a family.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_FAMILIES_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_FAMILIES_H_

#include "tests/support/cuda/ptx/instruction.h"
#include "tests/support/cuda/ptx/opcode.h"

namespace farhand::internal::ptx {

// Each is given an instruction whose operands and first type are decoded. If it
// knows the instruction, it takes the modifiers that it understands from
// `opcode`, completes `instruction`, and returns true.
bool DecodeIntegerArithmetic(Opcode& opcode, Instruction& instruction);
bool DecodeFloatArithmetic(Opcode& opcode, Instruction& instruction);
bool DecodeBitOperation(Opcode& opcode, Instruction& instruction);
bool DecodeComparison(Opcode& opcode, Instruction& instruction);
bool DecodeConversion(Opcode& opcode, Instruction& instruction);
bool DecodeDataMovement(Opcode& opcode, Instruction& instruction);
bool DecodeSynchronization(Opcode& opcode, Instruction& instruction);

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_FAMILIES_H_
