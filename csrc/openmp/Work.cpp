//===- Work.cpp - What is known at the fork of a region's work ------------===//

#include "openmp/Work.h"
#include "dialects/Dialect.h"
#include "dialects/openmp/Demand.h"
#include "ir/features/ClusterTarget.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Bounds the work that a fork gains.
constexpr unsigned MaxStepsAtFork = 400;

/// A condition, known at the fork, under which a branch skips some code.
struct Guard {
  Value *Condition;
  bool Skips;
  const BasicBlock *Skipped;
};

/// The nearest guard of At that does not also skip the region's work.
std::optional<Guard> findGuard(const Instruction &At, const RegionBody &Body,
                               const ForkValues &Known) {
  for (auto *Node = Body.Tree[At.getParent()]; Node; Node = Node->getIDom()) {
    const BasicBlock *Block = Node->getBlock(),
                     *From = Block->getSinglePredecessor();
    auto *Branch = From ? dyn_cast<BranchInst>(From->getTerminator()) : nullptr;
    if (any_of(Body.Shared, [&](const SharedLoop &L) {
          return Body.Tree.dominates(Block, L.Marker->getParent());
        }))
      break;
    if (!Branch || !Branch->isConditional())
      continue;
    bool Enters = Branch->getSuccessor(0) == Block;
    for (Value *Term : impliedBy(Branch->getCondition(), Enters))
      if (Known.isKnown(Term))
        return Guard{Term, !Enters, Block};
  }
  return std::nullopt;
}

/// As in `if (verbose) log(i)`: the work is known on the calls that skip all
/// such code. Empty unless each call of unknown cost has a guard.
SmallVector<Guard> guardsOfUnknownCosts(const RegionBody &Body,
                                        const ForkValues &Known) {
  SmallVector<Guard> Guards;
  for (const BasicBlock *Block : Body.Order)
    for (const Instruction &I : *Block)
      if (hasUnknownCost(I, Body)) {
        std::optional<Guard> By = findGuard(I, Body, Known);
        if (!By)
          return {};
        Guards.push_back(*By);
      }
  return Guards;
}

Value *allSkip(ArrayRef<Guard> Guards, ForkValues &Known) {
  Value *All = nullptr;
  for (const Guard &Each : Guards) {
    if (std::any_of(Guards.begin(), &Each, [&](const Guard &Earlier) {
          return Earlier.Skips == Each.Skips &&
                 areAlike(Earlier.Condition, Each.Condition);
        }))
      continue;
    Value *Holds =
        Each.Skips ? Each.Condition : Known.Builder.CreateNot(Each.Condition);
    All = All ? Known.Builder.CreateLogicalAnd(All, Holds) : Holds;
  }
  return All;
}

} // namespace

void findWork(RegionBody &Body, const Kernel &K, Flattener &Copier,
              EarlyReads Allowed, RegionFacts &Facts) {
  ForkValues Known(Body, K, Copier, Allowed);
  Body.straighten();
  DemandUnit Unit = K.Language->Offloads     ? DemandUnit::Operations
                    : isForCluster(*K.Entry) ? DemandUnit::ClusterCycles
                                             : DemandUnit::CpuCycles;
  // A launch tests no conditions.
  SmallVector<Guard> Guards;
  if (!K.Language->Offloads)
    Guards = guardsOfUnknownCosts(Body, Known);
  Facts.OnlyIf = allSkip(Guards, Known);

  DemandFormula Demand =
      deriveDemand(Body, Known, Unit, [&](const BasicBlock *Block) {
        return none_of(Guards, [&](const Guard &Each) {
          return Body.Tree.dominates(Each.Skipped, Block);
        });
      });
  Facts.GuessesCalls = Demand.GuessesCalls;
  if (stepsBehind(Demand.Cycles).size() <= MaxStepsAtFork)
    Facts.Demand = Demand.Cycles;
  if (Demand.UnknownBound || !Facts.Demand)
    Facts.UnknownBound.emplace(
        Trust::Shown, Facts.Demand ? Demand.UnknownBound : K.Forks.front(),
        Facts.Demand
            ? "its work depends on a bound that is not known at the fork"
            : "its work has too many bounds to compute at the fork",
        "measure it with pydevmap tune");
  if (auto Fixed = K.Known.find("iterations"); Fixed != K.Known.end())
    Facts.Iterations = Known.Builder.getInt64(Fixed->second);
  else if (K.MainLoop < Demand.Iterations.size())
    Facts.Iterations = Demand.Iterations[K.MainLoop];
}

} // namespace pydevmap
