//===- PrintReading.cpp - Show what models see of each kernel -------------===//
//
//   opt -load-pass-plugin=pydevmap-llvm19.so -passes='print<pydevmap>' a.ll
//
//===----------------------------------------------------------------------===//

#include "Options.h"
#include "Passes.h"
#include "decision/Knob.h"
#include "ir/Dialect.h"
#include "ir/reading/KernelReader.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/regions/ConditionalForks.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace llvm;

namespace pydevmap {

PreservedAnalyses ReadingPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  ConditionalForks Shown(M);
  KernelReader Reader(optionsFromCommandLine().Safety);
  for (Kernel &K : findKernels(M)) {
    Reader.read(K, OptionalParts());
    K.Language->describe(K);
    outs() << mainKnob(K).Name.str() << ' ' << K.Id << '\n';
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
      if (K.OfRegion->OnlyIf)
        outs() << "  only if: " << json::Value(K.OfRegion->OnlyIf) << '\n';
      outs() << "  demand: " << regionFields(K)["demand"] << '\n';
    }
    for (const Reason &Doubt : K.Reading.Doubts)
      outs() << "  doubt: " << Doubt.Text << '\n';
    for (const auto &[Name, Value] : K.Reading.Features)
      outs() << "  " << Name << " = " << format("%.10g", Value) << '\n';
    outs() << "  tokens: " << join(K.Reading.Tokens, " ") << '\n';
  }
  return PreservedAnalyses::all();
}

} // namespace pydevmap
