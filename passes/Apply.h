//===- Apply.h - Set a region's thread count at its fork ------------------===//

#ifndef PYDEVMAP_PASSES_APPLY_H
#define PYDEVMAP_PASSES_APPLY_H

#include "decision/Record.h"
#include "ir/KernelReader.h"

namespace pydevmap {

/// Acts on a thread decision that is not abstained. Sets D.Applied, or abstains
/// with the reason why it could not.
void applyThreadCount(Decision &D, const KernelReader &Reader);

} // namespace pydevmap

#endif
