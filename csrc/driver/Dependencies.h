//===- Dependencies.h - Tell build tools and caches of our input files ----===//

#ifndef PYDEVMAP_DRIVER_DEPENDENCIES_H
#define PYDEVMAP_DRIVER_DEPENDENCIES_H

#include "driver/Files.h"

namespace pydevmap::driver {

/// Where this counts as included, ccache must run the compiler to know the
/// result, whatever its sloppiness: it is not a regular file.
inline constexpr char UnhashableFile[] = "/dev/null";

/// Whether the parent is a ccache that never preprocesses, and goes by the
/// dependency file alone.
bool isBehindCcacheInDependMode();

/// Makes preprocessed text seem to include Files. Output is empty for stdout.
void appendLineMarkers(const std::string &Output, const Words &Files);

/// Flang writes no dependency file, so this tells CMake's Makefile that Object
/// depends on Files. The rule goes into flags.make: when CMake writes that
/// anew, and so drops the rule, it also has the object remade.
void addToCMakeMakefile(const std::string &Object, const Words &Files);

/// Tells `pydevmap tune` of an output, which may lie outside its tree.
void logOutput(const std::string &Output);

} // namespace pydevmap::driver

#endif
