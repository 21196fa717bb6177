//===- Work.cpp - What is known at the fork of a region's work ------------===//

#include "openmp/work/Work.h"
#include "ir/Dialect.h"
#include "machine/Machine.h"
#include "openmp/work/Terms.h"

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

RegionWork findWork(RegionBody &Body, const Kernel &K, Flattener &Copier,
                    EarlyReads Allowed) {
  LoopShares Shares = findShares(Body);
  ForkValues Known(Body, K, Copier, Allowed);
  Body.straighten();
  // A launch tests no conditions.
  SmallVector<Guard> Guards;
  if (!K.Offloads)
    Guards = guardsOfUnknownCosts(Body, Known);
  Value *OnlyIf = allSkip(Guards, Known);
  const Machine &On =
      K.Offloads ? gpuMachine() : machineOf(*K.Entry->getParent());
  auto Runs = [&](const BasicBlock *Block) {
    return none_of(Guards, [&](const Guard &Each) {
      return Body.Tree.dominates(Each.Skipped, Block);
    });
  };
  RegionWork Work{deriveTerms(Body, Known, On, Runs), OnlyIf, std::nullopt,
                  Shares};
  if (stepsBehind(Work.Demand).size() > MaxStepsAtFork) {
    Work.Demand = nullptr;
    Work.Unknown.emplace(K.Forks.front(),
                         "its work has too many bounds to compute at the fork",
                         MeasureRemedy);
  } else if (Work.UnknownBound) {
    Work.Unknown.emplace(
        Work.UnknownBound,
        "its work depends on a bound that is not known at the fork",
        MeasureRemedy);
  }
  if (auto Fixed = K.Known.find("iterations"); Fixed != K.Known.end())
    Work.Items = Known.Builder.getInt64(Fixed->second);
  else if (K.MainLoop < Work.Trips.size())
    Work.Items = Work.Trips[K.MainLoop];
  return Work;
}

} // namespace pydevmap
