//===- Counters.h - How values move from one iteration to the next --------===//

#ifndef PYDEVMAP_IR_ANALYSIS_COUNTERS_H
#define PYDEVMAP_IR_ANALYSIS_COUNTERS_H

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace pydevmap {

/// A variable that moves by the same step in each iteration of its loop.
struct Counter {
  llvm::Value *Start;
  /// In bytes for a pointer. Null where no one value of the code gives it.
  llvm::Value *Step;
  /// Whether the step is subtracted.
  bool Falls;
  /// False where the loop reads the step anew, so that it might change.
  bool IsCertain;
};

/// Serves one function, whose blocks must not change meanwhile.
class Counters {
public:
  Counters(llvm::Function &F, llvm::DominatorTree &Tree, llvm::LoopInfo &Loops);

  std::optional<Counter> of(const llvm::PHINode &Phi);

  /// How far a value moves in one iteration; nothing if it jumps about.
  using Stride = std::optional<double>;

  /// An estimate, which takes a stride that is set at run time to be a page.
  /// ScalarEvolution would stop at each pointer that the loop loads again.
  Stride stride(const llvm::Value *V, const llvm::Loop &L, unsigned Depth = 0);

private:
  Stride deriveStride(const llvm::Instruction &I, const llvm::Loop &L,
                      unsigned Depth);

  llvm::LoopInfo &Loops;
  llvm::TargetLibraryInfo Library;
  llvm::AssumptionCache Assumptions;
  llvm::ScalarEvolution Evolution;
  llvm::DenseMap<std::pair<const llvm::Value *, const llvm::Loop *>, Stride>
      Strides;
};

/// Whether Next is Phi plus one, as in the loops that compilers write to share
/// out work. It needs no analysis.
bool isNextOf(const llvm::Value *Next, const llvm::PHINode &Phi);

} // namespace pydevmap

#endif
