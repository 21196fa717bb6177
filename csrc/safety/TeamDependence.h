//===- TeamDependence.h - Whether results depend on the thread count ------===//

#ifndef PYDEVMAP_SAFETY_TEAMDEPENDENCE_H
#define PYDEVMAP_SAFETY_TEAMDEPENDENCE_H

#include <optional>
#include <string>

namespace llvm {
class Function;
} // namespace llvm

namespace pydevmap {

class LoopNest;

/// Says why another thread count might change what a flattened region
/// computes. The region must still have its runtime calls.
std::optional<std::string> findTeamDependence(llvm::Function &Region);

/// The same for a canonical region, in which an iteration may pass on a private
/// value to whichever iteration its thread runs next.
std::optional<std::string> findCarriedState(const LoopNest &Region);

} // namespace pydevmap

#endif
