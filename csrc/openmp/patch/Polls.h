//===- Polls.h - Let a call that started alone notice that it is long -----===//

#ifndef PYDEVMAP_OPENMP_PATCH_POLLS_H
#define PYDEVMAP_OPENMP_PATCH_POLLS_H

#include "openmp/calls/Calls.h"

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Asks for polls in Body. Emits an i1: whether it got them in the end.
llvm::Value *planPolls(llvm::IRBuilder<> &B, llvm::Function &Body);

/// Makes the outer loops call poll_watch now and then. It comes after the
/// optimisers, which must see the same loops as in the plain build.
void addPolls(llvm::Module &M, Callees &Calls);

} // namespace pydevmap

#endif
