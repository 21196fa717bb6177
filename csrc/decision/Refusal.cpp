//===- Refusal.cpp - Why a decision may not be applied --------------------===//

#include "decision/Refusal.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

using namespace llvm;

namespace pydevmap {

Refusal::Refusal(const Instruction *At, std::string Cause, std::string Remedy)
    : Cause(std::move(Cause)), Remedy(std::move(Remedy)) {
  locate(At);
}

void Refusal::locate(const Instruction *At) {
  const DILocation *Place = At ? At->getDebugLoc().get() : nullptr;
  // A line in a library's header would not show the user what to change.
  while (Place && Place->getInlinedAt() &&
         (!Place->getLine() || Place->getFilename().contains("/include/c++/")))
    Place = Place->getInlinedAt();
  if (Place && Place->getLine()) {
    File = Place->getFilename().str();
    Line = Place->getLine();
  }
}

std::string Refusal::placedCause() const {
  std::string Place =
      Line ? " (" + *File + ":" + std::to_string(*Line) + ")" : "";
  return Cause + Place;
}

} // namespace pydevmap
