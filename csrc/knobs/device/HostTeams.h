//===- HostTeams.h - A construct's teams, on the host's own threads -------===//
//
// A league of teams leaves its marks on libomp's threads: later regions may
// pass OMP_THREAD_LIMIT, or keep the league's limit. So the teams of a moved
// construct become either one team, which the calling thread leads, or the
// members of an ordinary parallel region.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_KNOBS_DEVICE_HOSTTEAMS_H
#define PYDEVMAP_KNOBS_DEVICE_HOSTTEAMS_H

#include "ir/Kernel.h"

namespace pydevmap {

/// The construct's host version, or a copy with teams that suit the host.
llvm::Function &withHostTeams(const Kernel &K);

} // namespace pydevmap

#endif
