//===- BuilderLoops.h - Worksharing loops as flang writes them ------------===//
//
// LLVM's OpenMPIRBuilder counts a thread's iterations from 0 or from one below
// the runtime's answer. The analyses expect clang's form, in which the counter
// starts at that answer.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_REGIONS_BUILDERLOOPS_H
#define PYDEVMAP_OPENMP_REGIONS_BUILDERLOOPS_H

namespace llvm {
class Value;
} // namespace llvm

namespace pydevmap {

/// Slot is where the runtime puts a thread's first iteration. A loop of any
/// other form is left alone, and what a rewritten one computes is the same.
void countFromFirstIteration(llvm::Value &Slot);

} // namespace pydevmap

#endif
