//===- Tools.h - The programs that CMake looks for beside a compiler ------===//
//
// CMake takes "pydevmap-" for a toolchain's prefix, and so asks for
// pydevmap-llvm-ar and the like. Under such a name, the wrapper becomes the
// real compiler's tool.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DRIVER_TOOLS_H
#define PYDEVMAP_DRIVER_TOOLS_H

#include "driver/Files.h"

namespace pydevmap::driver {

/// Returns only where Given's first word is not the name of such a tool.
void becomeToolIfNamed(Words Given);

} // namespace pydevmap::driver

#endif
