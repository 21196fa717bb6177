//===- Flang.h - What flang leaves undone that clang does -----------------===//

#ifndef PYDEVMAP_PASSES_FLANG_H
#define PYDEVMAP_PASSES_FLANG_H

#include "llvm/ADT/StringRef.h"

namespace pydevmap {

/// Flang gives every module this name in place of its source file's.
inline constexpr llvm::StringLiteral FlangModule = "FIRModule";

/// The file that this flang process compiles, or FlangModule in another tool.
std::string flangSource();

/// Records are module-level assembly, which flang could not otherwise emit.
void enableAssemblyParsers();

} // namespace pydevmap

#endif
