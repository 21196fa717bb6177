//===- Waiting.h - No iteration or section may wait for another -----------===//

#ifndef PYDEVMAP_SAFETY_WAITING_H
#define PYDEVMAP_SAFETY_WAITING_H

#include "safety/TeamFlow.h"

namespace pydevmap {

/// Returns the reads of shared memory that are atomic, volatile, flushed or
/// locked. Refuses a lock that one iteration takes and another gives back.
llvm::DenseSet<const llvm::Instruction *>
findSignals(Subject &S, const PrivateMemory &Memory);

/// Refuses each loop that another iteration or section may have to end.
void checkWaiting(Subject &S, const PrivateMemory &Memory, const TeamFlow &Flow,
                  const llvm::DenseSet<const llvm::Instruction *> &Signals);

} // namespace pydevmap

#endif
