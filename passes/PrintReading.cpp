//===- PrintReading.cpp - Show what models see of each kernel -------------===//
//
//   opt -load-pass-plugin=pydevmap-llvm19.so -passes='print<pydevmap>' a.ll
//
//===----------------------------------------------------------------------===//

#include "Passes.h"
#include "ir/KernelReader.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace llvm;

namespace pydevmap {

PreservedAnalyses ReadingPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  KernelReader Reader(M);
  for (Kernel &K : findKernels(M)) {
    Reader.read(K, Extras());
    outs() << kindName(K.Question) << ' ' << K.Id << '\n';
    for (const auto &[Size, Value] : K.Known)
      outs() << "  size " << Size << " = " << Value << '\n';
    if (K.KeepsCount)
      outs() << "  keeps its count: " << *K.KeepsCount << '\n';
    for (const std::string &Doubt : K.Reading.Doubts)
      outs() << "  doubt: " << Doubt << '\n';
    for (const auto &[Name, Value] : K.Reading.Features)
      outs() << "  " << Name << " = " << format("%.10g", Value) << '\n';
    outs() << "  tokens: " << join(K.Reading.Tokens, " ") << '\n';
  }
  return PreservedAnalyses::all();
}

} // namespace pydevmap
