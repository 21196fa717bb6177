//===- Carry.cpp - Take a GPU's records into the host's object ------------===//
//
// Clang compiles CUDA and HIP once for each GPU and then for the host. The
// GPU's code reaches the host's object assembled and often compressed, so its
// records go by a file in memory, which the wrapper opens for both compiles.
//
//===----------------------------------------------------------------------===//

#include "Annotate.h"
#include "Passes.h"
#include "driver/RecordChannel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {

PreservedAnalyses CarryPass::run(Module &M, ModuleAnalysisManager &) {
  std::string Channel = driver::findRecordChannel();
  if (Channel.empty())
    return PreservedAnalyses::all();
  // One command may compile several sources.
  std::string Source = toHex(M.getSourceFileName()) + ' ';
  Triple Target(M.getTargetTriple());
  if (Target.isNVPTX() || Target.isAMDGPU()) {
    std::error_code Failure;
    raw_fd_ostream Out(Channel, Failure, sys::fs::OF_Append);
    for (StringRef Text : storedTexts(M))
      if (!Failure)
        Out << Source << Text << '\n';
    Out.flush();
    Out.clear_error();
    // The GPU's code is loaded data to the host, where strip cannot reach.
    removeRecords(M);
  } else if (auto Sent = MemoryBuffer::getFileAsStream(Channel)) {
    for (StringRef Line : split((*Sent)->getBuffer(), '\n'))
      if (Line.consume_front(Source) && !is_contained(storedTexts(M), Line))
        storeText(M, Line.str());
  }
  return PreservedAnalyses::all();
}

} // namespace pydevmap
