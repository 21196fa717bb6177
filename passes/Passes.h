//===- Passes.h - The plugin's passes -------------------------------------===//

#ifndef PYDEVMAP_PASSES_PASSES_H
#define PYDEVMAP_PASSES_PASSES_H

#include "llvm/IR/PassManager.h"

namespace pydevmap {

struct DecidePass : llvm::PassInfoMixin<DecidePass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  /// Else it would be skipped at -O0.
  static bool isRequired() { return true; }
};

/// Completes DecidePass's changes, once the module is optimised.
struct FinishPass : llvm::PassInfoMixin<FinishPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

struct CarryPass : llvm::PassInfoMixin<CarryPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

struct ReadingPrinterPass : llvm::PassInfoMixin<ReadingPrinterPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace pydevmap

#endif
