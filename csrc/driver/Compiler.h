//===- Compiler.h - Which compiler to run, and what it is -----------------===//

#ifndef PYDEVMAP_DRIVER_COMPILER_H
#define PYDEVMAP_DRIVER_COMPILER_H

#include "driver/Package.h"

namespace pydevmap::driver {

enum class Language { C, Cxx, Fortran };

/// What a compiler or a wrapper compiles, by its name.
Language languageOf(const std::string &Program);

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

bool isWrapperName(const std::string &Name);

/// Whether a program runs the compiler that its next argument names.
bool isLauncher(const std::string &Program);

/// Named holds the programs of the launcher form. Where it names no compiler,
/// PYDEVMAP_CC, _CXX or _FC does, or else a clang or flang that has a plugin.
Compiler findCompiler(Words Named, Language For, const Package &Installed);

} // namespace pydevmap::driver

#endif
