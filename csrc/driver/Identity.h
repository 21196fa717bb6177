//===- Identity.h - What a compiler is, mostly without running it ---------===//

#ifndef PYDEVMAP_DRIVER_IDENTITY_H
#define PYDEVMAP_DRIVER_IDENTITY_H

#include "driver/Compiler.h"

namespace pydevmap::driver {

struct Identity {
  enum { Other, Gcc, Clang, Flang } Family = Other;
  unsigned Major = 0;
  /// Its shared libLLVM. A second LLVM in the same process would crash it.
  std::string Llvm = "";
  /// Something stands before the compiler, and may add arguments.
  bool BehindScript = false;
};

/// Reads the executable's list of libraries. Only a script or another wrapper
/// is asked for its version, and the answer is kept in the user's cache.
Identity identify(const Compiler &Real);

/// The libLLVM that an ELF file of this machine needs, if any.
std::string neededLlvm(const std::string &Path);

} // namespace pydevmap::driver

#endif
