//===- Apply.h - Set a region's thread count at its fork ------------------===//

#ifndef PYDEVMAP_KNOBS_THREADS_APPLY_H
#define PYDEVMAP_KNOBS_THREADS_APPLY_H

#include "decision/Record.h"
#include "ir/KernelReader.h"

namespace pydevmap {

/// Acts on a thread decision that is not abstained. Sets D.Applied, or abstains
/// with the reason why it could not.
void applyThreadCount(Record &D, const KernelReader &Reader);

} // namespace pydevmap

#endif
