//===- Instrumentation.h - Code that sanitizers and profilers add ---------===//

#ifndef PYDEVMAP_IR_CANONICAL_INSTRUMENTATION_H
#define PYDEVMAP_IR_CANONICAL_INSTRUMENTATION_H

namespace llvm {
class Function;
} // namespace llvm

namespace pydevmap {

/// Removes from a copy the checks and counters that clang emits before any pass
/// runs, so that a sanitizer or coverage build decides as a plain one does.
void removeInstrumentation(llvm::Function &Copy);

} // namespace pydevmap

#endif
