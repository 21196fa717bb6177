//===- Operation.h - What an instruction does, on any target --------------===//

#ifndef PYDEVMAP_IR_OPERATION_H
#define PYDEVMAP_IR_OPERATION_H

#include "llvm/ADT/StringRef.h"

#include <iterator>

namespace llvm {
class Instruction;
} // namespace llvm

namespace pydevmap {

inline constexpr llvm::StringLiteral ForkCall = "__kmpc_fork_call";
inline constexpr unsigned ForkBodyOperand = 2;
/// The outlined body takes two thread ids and then the captured values, which
/// follow it in the fork call.
inline constexpr unsigned FirstCapturedParameter = 2;
inline constexpr unsigned forkOperandOf(unsigned Parameter) {
  return Parameter - FirstCapturedParameter + ForkBodyOperand + 1;
}

enum class Operation {
  IntAdd, ///< Also logic and shifts.
  IntMul,
  IntDiv,
  FloatAdd, ///< Also other one-step operations, such as fabs and fmin.
  FloatMul,
  FloatDiv,
  Math, ///< Roots and transcendental functions.
  Compare,
  Select,
  Convert,
  Address,
  Shuffle,
  Load,
  Store,
  Atomic,
  Image,
  Branch,
  Barrier,
  Lock,
  WorkItem, ///< A query of the work-item's or the thread's place.
  Runtime,  ///< Any other call to OpenMP, an allocator or printf.
  Call,     ///< A call whose body is not known.
  // These two have no count of their own.
  MulAdd, ///< Counted as a FloatMul and a FloatAdd: compilers fuse at will.
  Free,
};

inline constexpr const char *OperationNames[] = {
    "int_add", "int_mul",   "int_div", "float_add", "float_mul", "float_div",
    "math",    "compare",   "select",  "convert",   "address",   "shuffle",
    "load",    "store",     "atomic",  "image",     "branch",    "barrier",
    "lock",    "work_item", "runtime", "call"};
inline constexpr unsigned CountedOperations = std::size(OperationNames);
static_assert(CountedOperations == unsigned(Operation::MulAdd));

/// The symbol that I calls directly, or nothing.
llvm::StringRef calleeName(const llvm::Instruction &I);

/// A built-in's name without mangling, types or precision: "sqrt" for sqrtf,
/// llvm.sqrt.f64 and native_sqrt(float4). Empty for any other symbol.
llvm::StringRef builtinName(llvm::StringRef Symbol);

/// Whether only OpenCL makes Symbol a built-in. A C program may well have a
/// step() or a convert_row() of its own.
bool isOpenCLBuiltin(llvm::StringRef Symbol);
/// Starts the name of such a function's copy.
inline constexpr llvm::StringLiteral NamesakePrefix = "own.";

/// Whether a built-in only computes a value.
bool isPureBuiltin(llvm::StringRef Symbol);

Operation classify(const llvm::Instruction &I);

/// How many vector elements I works on.
unsigned laneCount(const llvm::Instruction &I);

bool usesDouble(const llvm::Instruction &I);

} // namespace pydevmap

#endif
