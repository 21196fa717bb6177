//===- Examine.h - Show that a region is independent of its team ----------===//
//
// A team of one runs the iterations in order, which is one of the interleavings
// that any team could have had. So it gives a result that the program could
// have given, provided that
//   - nothing that outlives the region depends on a thread's id, the team's
//   size
//     or which iterations share a thread, except through a reduction;
//   - what every thread repeats leaves no trace of how often it ran;
//   - no iteration waits for a later one.
// docs/safety.md says what is assumed.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_SAFETY_EXAMINE_H
#define PYDEVMAP_SAFETY_EXAMINE_H

#include "dialects/Dialect.h"

namespace pydevmap {

/// Gives each region its RegionFacts.
std::unique_ptr<Examiner> regionExaminer(const llvm::Module &M,
                                         const Dialect &Language,
                                         const SafetyOptions &Options);

} // namespace pydevmap

#endif
