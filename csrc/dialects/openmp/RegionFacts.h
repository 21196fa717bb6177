//===- RegionFacts.h - What may be changed about a region, and when -------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_REGIONFACTS_H
#define PYDEVMAP_DIALECTS_OPENMP_REGIONFACTS_H

#include "ir/Kernel.h"
#include "openmp/safety/Summary.h"

#include "llvm/Support/JSON.h"

namespace llvm {
class Value;
} // namespace llvm

namespace pydevmap {

class Flattener;

/// Its values are known at the fork: see ForkValues.h.
struct RegionFacts {
  Trust needs() const { return Refused ? Trust::Force : Trust::Shown; }
  bool isDemandExact() const {
    return Demand && !UnknownBound && !GuessesCalls;
  }

  /// The demand at that many iterations, if nothing else changes it.
  std::optional<uint64_t> demandAt(uint64_t Trips) const;

  /// The source names of Reach's links.
  std::vector<std::string> linkedCallees() const;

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

  /// Null, or a condition without which the demand leaves out calls that run.
  llvm::Value *OnlyIf = nullptr;
  /// 64-bit integers, or null.
  llvm::Value *Iterations = nullptr, *Demand = nullptr;
  std::optional<Refusal> UnknownBound;
  bool GuessesCalls = false;
  const Flattener *Copier = nullptr;
};

/// The fields that a record and a Python Kernel have in common.
llvm::json::Object regionFields(const Kernel &K);

llvm::json::Value toJSON(const Refusal &Why);

/// These compute a 64-bit integer just before Fork. They return null, and add
/// nothing, where it is not known there.
llvm::Value *emitTripCount(const Kernel &K, llvm::CallBase &Fork);
llvm::Value *emitDemand(const Kernel &K, llvm::CallBase &Fork);

} // namespace pydevmap

#endif
