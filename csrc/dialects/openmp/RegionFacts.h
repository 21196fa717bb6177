//===- RegionFacts.h - What may be changed about a region, and when -------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_REGIONFACTS_H
#define PYDEVMAP_DIALECTS_OPENMP_REGIONFACTS_H

#include "ir/Kernel.h"
#include "safety/Refusal.h"

#include "llvm/Support/JSON.h"

namespace llvm {
class Value;
} // namespace llvm

namespace pydevmap {

class Flattener;

/// Its values are known at the fork: see ForkValues.h.
struct RegionFacts {
  Trust bodyNeeds() const { return Body ? Body->Needs : Trust::Shown; }
  /// The clause only where nothing worse stands in the way.
  const std::optional<Refusal> &refusal() const {
    return Clause && bodyNeeds() < Trust::Force ? Clause : Body;
  }
  Trust needs() const { return refusal() ? refusal()->Needs : Trust::Shown; }
  /// Whether a decision with this much trust holds only while OnlyIf does.
  bool isConditional(Trust Given) const {
    return OnlyIf && (Given == Trust::Shown || Unguarded > Given);
  }
  bool isDemandExact() const {
    return Demand && !UnknownBound && !GuessesCalls;
  }

  /// The demand at that many iterations, if nothing else changes it.
  std::optional<uint64_t> demandAt(uint64_t Trips) const;

  /// What the body needs while OnlyIf holds, and what a num_threads clause
  /// does.
  std::optional<Refusal> Body, Clause;
  /// Null, or a condition under which some of the body cannot run.
  llvm::Value *OnlyIf = nullptr;
  /// What the body needs where that condition fails.
  Trust Unguarded = Trust::Shown;
  /// The unseen calls, also those that OnlyIf rules out: a pin trusts them all.
  std::optional<Refusal> Unseen;
  /// The first thing that stands in the way where no condition is tested.
  std::optional<Refusal> FirstFinding;
  /// The exact copy that was examined, or null.
  llvm::Function *Examined = nullptr;
  bool MayUseThreadData = false;
  /// It may call something that the user has declared harmless.
  bool CallsDeclared = false;

  /// 64-bit integers, or null.
  llvm::Value *Iterations = nullptr, *Demand = nullptr;
  std::optional<Refusal> UnknownBound;
  bool GuessesCalls = false;
  const Flattener *Copier = nullptr;
};

/// The fields "needs", "refusal" and "demand" of a record or a Python Kernel.
llvm::json::Object regionFields(const Kernel &K);

llvm::json::Value toJSON(const Refusal &Why);

/// These compute a 64-bit integer just before Fork. They return null, and add
/// nothing, where it is not known there.
llvm::Value *emitTripCount(const Kernel &K, llvm::CallBase &Fork);
llvm::Value *emitDemand(const Kernel &K, llvm::CallBase &Fork);

} // namespace pydevmap

#endif
