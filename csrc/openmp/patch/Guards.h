//===- Guards.h - Leave a replay before a call that needs the real thread -===//

#ifndef PYDEVMAP_OPENMP_PATCH_GUARDS_H
#define PYDEVMAP_OPENMP_PATCH_GUARDS_H

#include "openmp/safety/Summary.h"

namespace pydevmap {

// A region may reach code that a replay cannot run, on a path that it seldom
// takes or through a pointer. Each such place asks runtime/guards.c first,
// which then gives every member its own real thread. They ask only while some
// guarded replay runs; otherwise each costs a load and a branch.

/// Notes what addGuards must know of F's code as it was written. IsEntry says
/// that a replay in another file, or a pointer, may lead to it.
void planGuards(llvm::Function &F, const Summary &Reach, bool IsEntry);

void trustCallsOf(llvm::Function &Harmless);

/// Notes that a member of a replay runs Body under guards.
void planGuardsOfRegion(llvm::Function &Body);

/// It comes after the optimisers, so the code is that of the plain build.
void addGuards(llvm::Module &M, Callees &Calls);

} // namespace pydevmap

#endif
