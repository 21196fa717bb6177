//===- Exports.h - What a file tells the other files of its program -------===//
//
// Each harmless function gets a summary, a hidden symbol that is named after
// it. A region refers weakly to the summaries of its callees in other files,
// and runtime/linked.c follows them once. So the linker pairs them up, through
// archives and without LTO, and a callee from any other build has none.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_PATCH_EXPORTS_H
#define PYDEVMAP_OPENMP_PATCH_EXPORTS_H

#include "ir/Kernel.h"
#include "openmp/safety/Summary.h"

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

class Exports {
public:
  Exports(llvm::Module &M, const SafetyOptions &Options)
      : M(M), Calls(M, Options), Functions(M, Calls, Options) {}

  /// Summarises the functions that other files can call. It changes nothing,
  /// and must come before all that does.
  void read();

  void addRegion(const Kernel &Region, bool IsPinned);

  /// Adds the summaries and markers, and lets a replay answer the calls to the
  /// OpenMP runtime. It must come after the regions are patched.
  void write();

private:
  void readFunctions();
  void readMarkers();
  void markAsWrapped(llvm::StringRef Symbol);
  void offer(llvm::GlobalValue &Exported, const Summary &Reach);

  llvm::Module &M;
  Callees Calls;
  Summaries Functions;
  std::vector<std::pair<llvm::GlobalValue *, Summary>> Exported;
  struct Definition {
    llvm::Function *Function;
    Summary Reach;
    bool IsEntry;
  };
  std::vector<Definition> Defined;
  /// Those that a replay may call from another file, or through a pointer.
  std::vector<llvm::Function *> Entries;
  std::vector<llvm::StringRef> Markers;
  std::string Outlines;
};

/// Whether the module is for a program whose files can tell each other things.
bool canShareMarkers(const llvm::Module &M);

/// Emits an i32: the Verdict on all that a region calls.
llvm::Value *emitCalleesCheck(llvm::IRBuilder<> &B, const Summary &Reach);

} // namespace pydevmap

#endif
