//===- SetTeam.h - Run one fork on fewer threads --------------------------===//

#ifndef PYDEVMAP_OPENMP_PATCH_SETTEAM_H
#define PYDEVMAP_OPENMP_PATCH_SETTEAM_H

#include "openmp/examine/RegionFacts.h"

namespace pydevmap {

/// Emits, before the fork that it is given, the most threads for this call: an
/// i32 for which 0 sets no limit. It may also add code after the fork.
using CountEmitter = llvm::function_ref<llvm::Value *(llvm::CallBase &Fork)>;

enum class CountFrom {
  Model,
  Pin,
  /// The team itself shrinks to the count, whatever the region does.
  ForcedPin,
  /// A negative count is forced.
  Measurement
};

/// Makes K.Forks[Number] use at most that many threads, or PYDEVMAP_THREADS.
void setTeam(Kernel &K, size_t Number, CountFrom Source,
             CountEmitter EmitCount);

} // namespace pydevmap

#endif
