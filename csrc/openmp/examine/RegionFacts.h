//===- RegionFacts.h - What may be changed about a region, and when -------===//

#ifndef PYDEVMAP_OPENMP_EXAMINE_REGIONFACTS_H
#define PYDEVMAP_OPENMP_EXAMINE_REGIONFACTS_H

#include "ir/Kernel.h"
#include "openmp/safety/Summary.h"
#include "openmp/work/Work.h"

#include "llvm/Support/JSON.h"

namespace pydevmap {

class Flattener;

struct RegionFacts {
  /// The source names of Reach's links.
  std::vector<std::string> linkedCallees() const;

  /// Whether its loop can be given another schedule.
  bool canBeEvened() const {
    return Resizes && Replays && Work.Shares.CanBeCut;
  }

  /// Why it runs as written on this target, unless a pin forces it.
  std::optional<Refusal> Refused;
  Obstacles Kinds = 0;
  /// Why a clause in its source may not lower its team.
  std::optional<Refusal> NotResizable;
  /// The ways in which it may run here, if Reach's links prove harmless.
  bool Replays = false, Resizes = false;
  /// Any team gives its result, but perhaps for rounding.
  bool IsPlain = false;
  bool UsesFloats = false, HasUsualForks = false, MayUseThreadData = false;
  Summary Reach;
  /// The body's parameters that are the only way to a captured variable.
  llvm::SmallVector<unsigned> Unaliased;
  /// The exact copy that was examined, or null.
  llvm::Function *Examined = nullptr;

  RegionWork Work;
  /// Whether a pin has it evened out always or never.
  mutable std::optional<bool> IsEvened;
  const Flattener *Copier = nullptr;
};

/// Fills in K's Description from its RegionFacts.
void describeRegion(Kernel &K);

/// These compute a 64-bit integer just before Fork. They return null, and add
/// nothing, where it is not known there.
llvm::Value *emitTripCount(const Kernel &K, llvm::CallBase &Fork);
llvm::Value *emitDemand(const Kernel &K, llvm::CallBase &Fork);

} // namespace pydevmap

#endif
