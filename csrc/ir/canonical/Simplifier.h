//===- Simplifier.h - The few passes behind the canonical form ------------===//
//
// This runs in every compile, so it stops far short of -O2. The features make
// up the difference: they are built to ignore hoisting and unrolling.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_CANONICAL_SIMPLIFIER_H
#define PYDEVMAP_IR_CANONICAL_SIMPLIFIER_H

#include "llvm/IR/PassManager.h"

namespace llvm {
class AAResults;
} // namespace llvm

namespace pydevmap {

/// When it optimises, clang sends break, continue and return through shared
/// blocks that end lifetimes and then switch on a slot. With the lifetimes
/// gone, each can jump straight to its target, as it does at -O0.
void bypassCleanups(llvm::Function &F);

class Simplifier {
public:
  Simplifier();
  void run(llvm::Function &F);
  void withAliases(llvm::Function &F,
                   llvm::function_ref<void(llvm::AAResults &)> Use);

private:
  template <typename Pass> bool apply(Pass P, llvm::Function &F);

  llvm::FunctionAnalysisManager Analyses;
};

} // namespace pydevmap

#endif
