//===- Annotate.h - Store decisions in a module ---------------------------===//

#ifndef PYDEVMAP_PASSES_ANNOTATE_H
#define PYDEVMAP_PASSES_ANNOTATE_H

#include "decision/Record.h"
#include "ir/Kernel.h"

#include "llvm/ADT/ArrayRef.h"

namespace pydevmap {

/// In a build, a record is about a kernel of the module.
inline Kernel &kernelOf(const Record &R) {
  return const_cast<Kernel &>(static_cast<const Kernel &>(*R.About));
}

bool hasRecords(const llvm::Module &M);

/// The module's records, and its line of settings.
std::vector<llvm::StringRef> storedTexts(const llvm::Module &M);
void storeText(llvm::Module &M, const std::string &Text);
void removeRecords(llvm::Module &M);

/// Replaces the module's records. Nothing that a program loads is changed.
void annotate(llvm::Module &M, llvm::ArrayRef<Record> Records);

/// The wrapper has clang track source lines, so that refusals have them without
/// -g. Clang then also puts them into the runtime's arguments, which this
/// undoes. Returns whether it changed anything.
bool forgetTrackedLocations(llvm::Module &M);

} // namespace pydevmap

#endif
