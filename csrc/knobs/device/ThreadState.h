//===- ThreadState.h - Hide added code from errno and floating-point flags ===//

#ifndef PYDEVMAP_KNOBS_DEVICE_THREADSTATE_H
#define PYDEVMAP_KNOBS_DEVICE_THREADSTATE_H

#include "llvm/IR/IRBuilder.h"

namespace pydevmap {

/// Emits code that reads the thread's errno and floating-point flags at B.
class ThreadState {
public:
  explicit ThreadState(llvm::IRBuilder<> &B);
  void restore(llvm::IRBuilder<> &B) const;

private:
  /// Null where the target's are not known.
  llvm::Value *Errno = nullptr, *Flags = nullptr;
};

} // namespace pydevmap

#endif
