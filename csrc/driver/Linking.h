//===- Linking.h - What only the link shows of a region's callees ---------===//

#ifndef PYDEVMAP_DRIVER_LINKING_H
#define PYDEVMAP_DRIVER_LINKING_H

#include "driver/Files.h"

namespace pydevmap::driver {

/// Flags that hide the summary of each function that the linker is told to
/// wrap, since a call of it then runs other code.
Words hideWrappedSummaries(const Words &ForLinker);

/// Says which pins have no effect in a program or a shared library.
void warnOfIdlePins(const std::string &Linked);

} // namespace pydevmap::driver

#endif
