//===- SetTeam.h - Run one fork on fewer threads --------------------------===//

#ifndef PYDEVMAP_KNOBS_THREADS_SETTEAM_H
#define PYDEVMAP_KNOBS_THREADS_SETTEAM_H

#include "dialects/openmp/RegionFacts.h"

namespace pydevmap {

/// Makes Fork use at most Count threads, an i32 for which 0 keeps the program's
/// team. The caller vouches for the region as far as Given, which must cover
/// what its body needs. A num_threads clause is lowered too. The new code lies
/// between the instructions before and after Fork.
void setTeam(const Kernel &K, llvm::CallBase &Fork, llvm::Value *Count,
             Trust Given);

} // namespace pydevmap

#endif
