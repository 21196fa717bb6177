//===- Captures.h - Constants that reach a region through its fork --------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_CAPTURES_H
#define PYDEVMAP_DIALECTS_OPENMP_CAPTURES_H

namespace llvm {
class CallBase;
class ConstantInt;
class Function;
class Value;
} // namespace llvm

namespace pydevmap {

/// While one lives, each variable is searched once, however many regions
/// capture it. The module must not change meanwhile.
struct RememberCaptures {
  RememberCaptures();
  ~RememberCaptures();
};

/// What a fork, or a plain call, passes for that parameter of the body. Null
/// for a thread's id.
llvm::Value *argumentFor(const llvm::CallBase &Fork, unsigned Parameter);

/// The value of an integer that is computed from constant variables, or null.
llvm::ConstantInt *foldedValue(llvm::Value &V);

/// The integer in a local or static variable that is set once, or null.
llvm::ConstantInt *constantIn(llvm::Value &Variable);

/// Whether Variable is a local whose address goes nowhere but to regions and
/// functions that only load and store it.
bool isOnlyCaptured(llvm::Value &Variable);

/// Replaces the captured variables that are constant at Fork in Body, a copy
/// of the outlined function.
void bindCapturedConstants(llvm::CallBase &Fork, llvm::Function &Body);

} // namespace pydevmap

#endif
