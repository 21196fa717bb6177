//===- PrintReading.cpp - Show what models see of each kernel -------------===//
//
//   opt -load-pass-plugin=pydevmap-llvm19.so -passes='print<pydevmap>' a.ll
//
//===----------------------------------------------------------------------===//

#include "Options.h"
#include "Passes.h"
#include "dialects/Dialect.h"
#include "dialects/openmp/ConditionalForks.h"
#include "dialects/openmp/ForkText.h"
#include "ir/KernelReader.h"
#include "knobs/Knob.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace llvm;

namespace pydevmap {

PreservedAnalyses ReadingPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  ConditionalForks Shown(M);
  KernelReader Reader(optionsFromCommandLine().Safety);
  for (Kernel &K : findKernels(M)) {
    Reader.read(K, OptionalParts());
    outs() << mainKnob(*K.Language).Name.str() << ' ' << K.Id << '\n';
    for (const auto &[Size, Value] : K.Known)
      outs() << "  size " << Size << " = " << Value << '\n';
    if (const RegionFacts *Facts = K.Region.get()) {
      if (Facts->Refused)
        outs() << "  as written: " << Facts->Refused->sentence() << '\n';
      else if (Facts->Resizes)
        outs() << "  resized\n";
      else
        outs() << "  replayed"
               << (Facts->NotResizable ? ": " + Facts->NotResizable->Cause : "")
               << '\n';
      if (Facts->OnlyIf)
        outs() << "  only if: " << describeAtFork(Facts->OnlyIf, K) << '\n';
      outs() << "  demand: " << regionFields(K)["demand"] << '\n';
    }
    for (const std::string &Doubt : K.Reading.Doubts)
      outs() << "  doubt: " << Doubt << '\n';
    for (const auto &[Name, Value] : K.Reading.Features)
      outs() << "  " << Name << " = " << format("%.10g", Value) << '\n';
    outs() << "  tokens: " << join(K.Reading.Tokens, " ") << '\n';
  }
  return PreservedAnalyses::all();
}

} // namespace pydevmap
