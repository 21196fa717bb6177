//===- Reductions.h - Operations that may be split among threads ----------===//
//
// A reduction clause and a hand-written merge compile to the same arithmetic,
// so both are recognised from that. A user-defined one is judged by its code.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_SAFETY_REDUCTIONS_H
#define PYDEVMAP_SAFETY_REDUCTIONS_H

#include "llvm/IR/Instructions.h"

namespace pydevmap {

/// A set of associative and commutative operations.
using Operators = unsigned;
enum : Operators {
  Sum = 1 << 0,
  Product = 1 << 1,
  Parity = 1 << 2,
  BitAnd = 1 << 3,
  BitOr = 1 << 4,
  AllTrue = 1 << 5,
  AnyTrue = 1 << 6,
  Least = 1 << 7,
  Greatest = 1 << 8,
  UnsignedLeast = 1 << 9,
  UnsignedGreatest = 1 << 10,
  Extremes = Least | Greatest | UnsignedLeast | UnsignedGreatest,
  /// Taking a value in twice changes nothing.
  Idempotent = BitAnd | BitOr | AllTrue | AnyTrue | Extremes,
  AnyOperator = Sum | Product | Parity | Idempotent
};

/// A value that combines a running result with others.
struct Combination {
  /// Empty where the value is no such thing.
  Operators By = 0;
  /// Any of these may be the running result.
  llvm::SmallVector<const llvm::Value *, 2> Accumulators;
  /// These may not, as b in a - b.
  llvm::SmallVector<const llvm::Value *, 2> Others;
};

Combination combinationOf(const llvm::Instruction &I);

/// The operators whose result does not depend on how many threads start from V.
Operators neutralFor(const llvm::Value *V);

/// A write such as `*p += x`.
struct Update {
  Operators By = 0;
  /// The read of the old value; null where the update is one instruction.
  const llvm::LoadInst *Old = nullptr;
  llvm::SmallVector<const llvm::Value *, 2> Operands;
  unsigned Bits = 0;
};

Update updateBy(const llvm::Instruction &Write);

/// Whether V is `x != 0`, which converts x to a bool.
bool isTruthTest(const llvm::Value *V);

/// Whether two values are computed in the same way from the same inputs.
bool areAlike(const llvm::Value *A, const llvm::Value *B, unsigned Depth = 0);

/// The operators for which a flag is a reduction, if iterations only ever set
/// it to one constant.
Operators flagOperators(const llvm::PHINode &Flag, const llvm::Value *Start);

} // namespace pydevmap

#endif
