//===- CallRuntime.h - Call this folder's C from a user's module ----------===//

#ifndef PYDEVMAP_RUNTIME_CALLRUNTIME_H
#define PYDEVMAP_RUNTIME_CALLRUNTIME_H

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Emits a call to the function Name of csrc/runtime. That function and all it
/// uses are copied into the module once, as internal symbols "pydevmap.NAME",
/// for the processor of the function that B is in.
llvm::CallInst *callRuntime(llvm::IRBuilderBase &B, llvm::StringRef Name,
                            llvm::ArrayRef<llvm::Value *> Arguments = {});

} // namespace pydevmap

#endif
