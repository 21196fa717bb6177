//===- Plugin.cpp - Register the passes with clang and opt ----------------===//

#include "Passes.h"
#include "ir/LlvmVersion.h"

#include "llvm/Passes/PassBuilder.h"
#include PYDEVMAP_PASS_PLUGIN_HEADER

using namespace llvm;

static void registerPasses(PassBuilder &Builder) {
  // Later, inlining would have duplicated forks, and -O levels would differ.
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) {
        Passes.addPass(pydevmap::DecidePass());
        Passes.addPass(pydevmap::CarryPass());
      });
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, auto...) {
        Passes.addPass(pydevmap::FinishPass());
      });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes,
         ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "pydevmap") {
          Passes.addPass(pydevmap::DecidePass());
          Passes.addPass(pydevmap::FinishPass());
        } else if (Name == "print<pydevmap>") {
          Passes.addPass(pydevmap::ReadingPrinterPass());
        } else {
          return false;
        }
        return true;
      });
}

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "pydevmap", "1", registerPasses};
}
