//===- Pace.h - Let a fork choose its threads at each call ----------------===//

#ifndef PYDEVMAP_OPENMP_PATCH_PACE_H
#define PYDEVMAP_OPENMP_PATCH_PACE_H

#include "openmp/examine/RegionFacts.h"

namespace pydevmap {

/// Emits, before the fork that it is given, an i32: the most threads that a pin
/// allows this call, or 0 to compare prices.
using PinEmitter = llvm::function_ref<llvm::Value *(llvm::CallBase &Fork)>;

/// K's description must say that it can be timed. With IsGuess, its formula is
/// trusted only as far as the clock bears it out.
void paceFork(Kernel &K, size_t Number, uint64_t ForkCycles, bool IsGuess,
              PinEmitter EmitPin);

/// Lets PYDEVMAP_LOG time a fork that stays as it was written.
void logFork(const Kernel &K, llvm::CallBase &Fork);

/// Stands for the region in a log. It is never 0.
uint64_t logKeyOf(const Description &K);

} // namespace pydevmap

#endif
