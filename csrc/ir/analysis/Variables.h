//===- Variables.h - Variables that are set only once ---------------------===//
//
// This reads clang's unoptimised IR in place, where every variable and
// parameter has a stack slot. Copying and optimising the function around each
// region would cost more than the rest of the analysis.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_ANALYSIS_VARIABLES_H
#define PYDEVMAP_IR_ANALYSIS_VARIABLES_H

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstrTypes.h"

namespace pydevmap {

/// While one lives, each variable is searched once, however many regions
/// capture it. The module must not change meanwhile.
struct RememberCaptures {
  RememberCaptures();
  ~RememberCaptures();
};

/// The value of an integer that is computed from constant variables, or null.
llvm::ConstantInt *foldedValue(llvm::Value &V);

/// The integer in a local or static variable that is set once, or null.
llvm::ConstantInt *constantIn(llvm::Value &Variable);

/// Whether Variable is a local whose address goes nowhere but to regions and
/// functions that only load and store it.
bool isOnlyCaptured(llvm::Value &Variable);

/// Null unless Callee has that parameter, and a body that is sure to run.
llvm::Argument *parameterOf(llvm::Function *Callee, unsigned Number);

} // namespace pydevmap

#endif
