//===- CallRuntime.h - Call this folder's C from a user's module ----------===//

#ifndef PYDEVMAP_RUNTIME_CALLRUNTIME_H
#define PYDEVMAP_RUNTIME_CALLRUNTIME_H

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Emits a call to the function Name of csrc/runtime. That function and all it
/// uses are copied into the module once, as internal symbols "pydevmap.NAME",
/// for the processor of the function that B is in. What is marked SHARED is
/// built for any processor instead, and the linker keeps one copy. It stays a
/// declaration until defineSharedFunctions.
llvm::CallInst *callRuntime(llvm::IRBuilderBase &B, llvm::StringRef Name,
                            llvm::ArrayRef<llvm::Value *> Arguments = {});

/// The function that callRuntime would call from Caller.
llvm::Function &runtimeFunction(llvm::StringRef Name, llvm::Function &Caller);

/// They are optimised already, so this can come after the module's optimisers.
void defineSharedFunctions(llvm::Module &M);

bool isRuntimeCode(const llvm::Function &F);

/// Adds an internal function that is built for the same processor as Caller.
llvm::Function &addFunctionBeside(llvm::Function &Caller,
                                  llvm::FunctionType &Signature,
                                  const llvm::Twine &Name);

/// Makes a definition one of those that the linker merges, unseen by other
/// libraries.
void shareAcrossFiles(llvm::GlobalObject &Definition,
                      llvm::GlobalValue::LinkageTypes Linkage);

} // namespace pydevmap

#endif
