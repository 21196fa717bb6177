//===- TeamDependence.h - Whether results depend on the thread count ------===//

#ifndef PYDEVMAP_IR_TEAMDEPENDENCE_H
#define PYDEVMAP_IR_TEAMDEPENDENCE_H

#include <optional>
#include <string>

namespace llvm {
class Function;
} // namespace llvm

namespace pydevmap {

/// Says why another thread count might change what a flattened region
/// computes. The region must still have its runtime calls.
std::optional<std::string> findTeamDependence(const llvm::Function &Region);

} // namespace pydevmap

#endif
