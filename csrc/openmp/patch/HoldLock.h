//===- HoldLock.h - Take a serial copy's lock once ------------------------===//

#ifndef PYDEVMAP_OPENMP_PATCH_HOLDLOCK_H
#define PYDEVMAP_OPENMP_PATCH_HOLDLOCK_H

namespace llvm {
class Function;
} // namespace llvm

namespace pydevmap {

/// Keeps a critical section's lock from its first use until Copy returns, if
/// nothing in Copy could wait meanwhile. Other threads then see one of the
/// orders that they could have seen anyway.
void holdLockOnce(llvm::Function &Copy);

} // namespace pydevmap

#endif
