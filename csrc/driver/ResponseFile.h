//===- ResponseFile.h - The @file arguments of GCC and clang --------------===//

#ifndef PYDEVMAP_DRIVER_RESPONSEFILE_H
#define PYDEVMAP_DRIVER_RESPONSEFILE_H

#include "driver/Files.h"

namespace pydevmap::driver {

/// Splits text by the rules of llvm::cl::TokenizeGNUCommandLine.
Words splitWords(std::string_view Text);

/// The inverse of splitWords, for words that are not empty.
std::string joinWords(const Words &List);

struct Expansion {
  Words Arguments;
  /// A pipe was read, so the compiler cannot read it again.
  bool Consumed = false;
};

/// Replaces an @file by its words, recursively. What cannot be expanded (a
/// missing file, a cycle, UTF-16) stays as it is, for the compiler to handle.
Expansion expandResponseFile(const std::string &Argument);

} // namespace pydevmap::driver

#endif
