//===- Effects.h - Nothing that depends on the team may outlive the region ===//

#ifndef PYDEVMAP_SAFETY_EFFECTS_H
#define PYDEVMAP_SAFETY_EFFECTS_H

#include "safety/TeamFlow.h"

namespace pydevmap {

/// Refuses each store, call or exit that the team could change.
void checkEffects(Subject &S, const PrivateMemory &Memory,
                  const TeamFlow &Flow);

} // namespace pydevmap

#endif
