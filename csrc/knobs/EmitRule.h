//===- EmitRule.h - A rule's steps as code --------------------------------===//

#ifndef PYDEVMAP_KNOBS_EMITRULE_H
#define PYDEVMAP_KNOBS_EMITRULE_H

#include "decision/Decision.h"

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// The value of the first step that matches, or Otherwise. SizeOf gives a size
/// as a 64-bit integer.
inline llvm::Value *
emitRule(llvm::IRBuilder<> &B, llvm::ArrayRef<Step> Steps,
         llvm::Value *Otherwise,
         llvm::function_ref<llvm::Value *(const Step &)> ValueOf,
         llvm::function_ref<llvm::Value *(llvm::StringRef)> SizeOf) {
  for (const Step &S : llvm::reverse(Steps)) {
    llvm::Value *Chosen = ValueOf(S);
    for (const auto &[Size, Bound] : S.Bounds)
      Chosen = B.CreateSelect(B.CreateICmpULE(SizeOf(Size), B.getInt64(Bound)),
                              Chosen, Otherwise);
    Otherwise = Chosen;
  }
  return Otherwise;
}

} // namespace pydevmap

#endif
