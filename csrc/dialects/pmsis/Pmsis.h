//===- Pmsis.h - Functions that pi_cl_team_fork runs on a team ------------===//

#ifndef PYDEVMAP_DIALECTS_PMSIS_PMSIS_H
#define PYDEVMAP_DIALECTS_PMSIS_PMSIS_H

#include "ir/Kernel.h"

namespace pydevmap {

const Dialect *pmsis();

/// The fork's constant count, if the function tells cores apart but never asks
/// how many there are. No other count would cover the work.
std::optional<uint64_t> teamWrittenFor(const Kernel &K);

} // namespace pydevmap

#endif
