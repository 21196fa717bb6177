//===- ClusterCosts.h - What one run of each block asks of a team ---------===//
//
// Cycles are those of an in-order RISC-V core after -O2. The canonical form is
// not optimised, so hoisting, strength reduction and unrolling are foreseen.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_FEATURES_CLUSTERCOSTS_H
#define PYDEVMAP_IR_FEATURES_CLUSTERCOSTS_H

#include "ir/analysis/Analyses.h"

#include <array>

namespace pydevmap {

struct Demand {
  static constexpr unsigned NumBanks = 16;

  enum Part {
    // In worksharing loops, for the whole team: cycles, then operations.
    Shared,
    Locked,
    Accesses,
    Floats,
    IntDivisions,
    FloatDivisions,
    Locks,
    // Cycles under single or master.
    Serial,
    // What every thread repeats: cycles, then operations.
    Repeated,
    RepeatedLocked,
    RepeatedLocks,
    Barriers,
    Loops,
    // Accesses to each word-interleaved bank.
    FirstBank,
    NumParts = FirstBank + NumBanks
  };

  double &operator[](unsigned P) { return Parts[P]; }
  double operator[](unsigned P) const { return Parts[P]; }

  void add(const Demand &Other, double Times) {
    for (unsigned P = 0; P < NumParts; ++P)
      Parts[P] += Times * Other[P];
  }

  std::array<double, NumParts> Parts = {};
};

using BlockDemands = llvm::DenseMap<const llvm::BasicBlock *, Demand>;

/// Compiled code calls routines for maths and double, and may multiply where
/// the source divides.
enum class Code { AsWritten, Compiled };

bool changesWhenCompiled(const LoopNest &Nest);

BlockDemands estimateDemands(const Analyses &A, Code As);

/// Whether I is the call that elects a thread for single, master or masked.
bool electsOneThread(const llvm::Instruction &I);

/// The outermost worksharing loop round Block, or null.
const llvm::Loop *worksharingLoopOf(const LoopNest &Nest,
                                    const llvm::BasicBlock *Block);

} // namespace pydevmap

#endif
