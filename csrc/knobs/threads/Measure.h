//===- Measure.h - Time a region at the counts that are asked for ---------===//

#ifndef PYDEVMAP_KNOBS_THREADS_MEASURE_H
#define PYDEVMAP_KNOBS_THREADS_MEASURE_H

#include "ir/Kernel.h"

namespace pydevmap {

llvm::Error timeForks(Kernel &Region);

} // namespace pydevmap

#endif
