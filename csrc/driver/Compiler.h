//===- Compiler.h - Which compiler to run, and what it is -----------------===//

#ifndef PYDEVMAP_DRIVER_COMPILER_H
#define PYDEVMAP_DRIVER_COMPILER_H

#include "driver/Package.h"

namespace pydevmap::driver {

struct Compiler {
  /// Any caches such as ccache, the compiler, and arguments of its own.
  Words Command;
  /// Where Command's first word was found.
  std::string Program;
  /// The compiler itself, behind any caches.
  std::string Path;
  /// What follows the compiler in Command.
  Words Leading;
  /// Some cache stands between the wrapper and the compiler.
  bool Cached = false;
};

/// Whether an argument in first place is a program rather than an input file.
bool namesProgram(const std::string &Argument);

/// Whether a program runs the compiler that its next argument names.
bool isLauncher(const std::string &Program);

/// Named holds the programs of the launcher form. Where it names no compiler,
/// PYDEVMAP_CC or PYDEVMAP_CXX does, or else a clang that has a plugin.
Compiler findCompiler(Words Named, bool ForCxx, const Package &Installed);

struct Identity {
  enum { Other, Gcc, Clang } Family = Other;
  unsigned Major = 0;
  /// A clang with LLVM linked in would clash with the plugin's libLLVM.
  bool SharesLlvm = false;
  /// Something stands before the compiler, and may add arguments.
  bool BehindScript = false;
};

/// Reads the executable's list of libraries. Only a script or another wrapper
/// is asked for its version, and the answer is kept in the user's cache.
Identity identify(const Compiler &Real);

} // namespace pydevmap::driver

#endif
