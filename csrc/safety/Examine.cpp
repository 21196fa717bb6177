//===- Examine.cpp - Show that a region is independent of its team --------===//

#include "safety/Examine.h"
#include "dialects/openmp/Captures.h"
#include "dialects/openmp/Demand.h"
#include "dialects/openmp/RegionFacts.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/canonical/Flattener.h"
#include "ir/features/ClusterTarget.h"
#include "safety/Effects.h"
#include "safety/Waiting.h"

#include "llvm/IR/InstIterator.h"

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
std::optional<Guard> findGuard(const Instruction &At, Subject &S,
                               const ForkValues &Known,
                               bool ChecksWrites = true) {
  const RegionBody &Body = S.Body;
  for (auto *Node = Body.Tree[At.getParent()]; Node; Node = Node->getIDom()) {
    const BasicBlock *Block = Node->getBlock(),
                     *From = Block->getSinglePredecessor();
    auto *Branch = From ? dyn_cast<BranchInst>(From->getTerminator()) : nullptr;
    auto Covers = [&](const Instruction *I) {
      return Body.Tree.dominates(Block, I->getParent());
    };
    if (any_of(Body.Shared,
               [&](const SharedLoop &L) { return Covers(L.Marker); }))
      break;
    if (!Branch || !Branch->isConditional())
      continue;
    // An unseen call with a guard of its own is ruled out with this one.
    auto CannotRun = [&](const Instruction *Write) {
      return Covers(Write) || (S.effectOf(*Write) == Effect::Unseen &&
                               findGuard(*Write, S, Known, false));
    };
    bool Enters = Branch->getSuccessor(0) == Block;
    for (Value *Term : impliedBy(Branch->getCondition(), Enters))
      if (Known.isKnown(Term) &&
          (!ChecksWrites || all_of(Known.doubtfulWrites(Term), CannotRun)))
        return Guard{Term, !Enters, Block};
  }
  return std::nullopt;
}

class RegionExaminer final : public Examiner {
public:
  RegionExaminer(const Module &M, const Dialect &Language,
                 const SafetyOptions &Options)
      : Options(Options), Calls(M, Options),
        Copier(M, Language,
               ExactCopies{
                   [this](const Function &F) { return Calls.shouldRead(F); },
                   lowerWorksharingExactly}),
        HasThreadData(
            M.getFunction("__kmpc_threadprivate_cached") ||
            any_of(M.globals(), std::mem_fn(&GlobalValue::isThreadLocal))) {}

  void examine(Kernel &K) override;

private:
  void examineBody(Kernel &K, Function &Flat, RegionFacts &Facts);

  const SafetyOptions &Options;
  Callees Calls;
  Flattener Copier;
  const bool HasThreadData;
};

void checkAll(Subject &S) {
  S.Body.straighten();
  S.findPieces();
  checkCalls(S);
  PrivateMemory Memory(S);
  DenseSet<const Instruction *> Signals = findSignals(S, Memory);
  TeamFlow Flow(S, Memory, Signals);
  checkWaiting(S, Memory, Flow, Signals);
  checkEffects(S, Memory, Flow);
}

/// Sets what the body needs, and returns the guards that this counts on.
SmallVector<Guard> weighFindings(Subject &S, ForkValues &Known,
                                 RegionFacts &Facts) {
  SmallVector<std::optional<Guard>> Found;
  for (const Finding &Each : S.Findings) {
    Facts.Unguarded = std::max(Facts.Unguarded, Each.Why.Needs);
    if (!Found.emplace_back(findGuard(*Each.At, S, Known)) &&
        Each.Why.Needs > Facts.bodyNeeds())
      Facts.Body = Each.Why;
  }
  SmallVector<Guard> Guards;
  for (auto [Each, By] : zip(S.Findings, Found)) {
    bool IsGuarded = Each.Why.Needs > Facts.bodyNeeds();
    if (IsGuarded)
      Guards.push_back(*By);
    if (Each.Why.Needs != Trust::Pin)
      continue;
    if (!Facts.Unseen)
      Facts.Unseen = Each.Why;
    std::string Name = S.Calls.nameOf(*cast<CallBase>(Each.At));
    if (!is_contained(Facts.Unseen->Callees, Name))
      Facts.Unseen->Callees.push_back(Name);
    if (!IsGuarded)
      Facts.Body->Callees = Facts.Unseen->Callees;
  }
  if (Facts.Body)
    return Guards;

  // A harmless call has no known cost either, unless it cannot run.
  SmallVector<Guard> OfCosts;
  for (const BasicBlock *Block : S.Body.Order)
    for (const Instruction &I : *Block)
      if (hasUnknownCost(I, S)) {
        std::optional<Guard> By = findGuard(I, S, Known);
        if (!By)
          return Guards;
        OfCosts.push_back(*By);
      }
  Guards.append(OfCosts);
  return Guards;
}

void RegionExaminer::examineBody(Kernel &K, Function &Flat,
                                 RegionFacts &Facts) {
  if (K.Forks.size() == 1)
    bindCapturedConstants(*K.Forks.front(), Flat);
  Copier.simplify(Flat);
  RegionBody Body(Flat);
  Subject S(Body, Calls, Copier, Options);
  ForkValues Known(S, K, Copier);
  checkAll(S);
  Facts.CallsDeclared = any_of(instructions(Flat), [&](const Instruction &I) {
    return S.effectOf(I) == Effect::Harmless || S.effectOf(I) == Effect::Acts;
  });

  SmallVector<Guard> Guards = weighFindings(S, Known, Facts);
  DemandUnit Unit = isForCluster(*K.Entry) ? DemandUnit::ClusterCycles
                                           : DemandUnit::CpuCycles;
  Facts.Examined = &Flat;
  if (!S.Findings.empty())
    Facts.FirstFinding = S.Findings.front().Why;
  // A launch tests no conditions.
  if (K.Language->Offloads) {
    Guards.clear();
    Unit = DemandUnit::Operations;
  }
  SmallVector<std::pair<Value *, bool>> Conditions;
  for (const Guard &Each : Guards)
    if (none_of(Conditions, [&](auto Known) {
          return Known.second == Each.Skips &&
                 areAlike(Known.first, Each.Condition);
        }))
      Conditions.emplace_back(Each.Condition, Each.Skips);
  for (auto [Condition, Skips] : Conditions) {
    Value *Holds = Skips ? Condition : Known.Builder.CreateNot(Condition);
    Facts.OnlyIf = Facts.OnlyIf
                       ? Known.Builder.CreateLogicalAnd(Facts.OnlyIf, Holds)
                       : Holds;
  }

  DemandFormula Demand =
      deriveDemand(S, Known, Unit, [&](const BasicBlock *Block) {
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

void RegionExaminer::examine(Kernel &K) {
  auto Facts = std::make_shared<RegionFacts>();
  Facts->Copier = &Copier;
  K.Region = Facts;
  Calls.Owner = K.Name;
  Expected<Function *> Flat = Copier.flatten(*K.Entry);
  if (Flat) {
    examineBody(K, **Flat, *Facts);
  } else {
    Facts->Unguarded = Trust::Force;
    Facts->FirstFinding = Facts->Body.emplace(
        Trust::Force, nullptr, "not analysed: " + toString(Flat.takeError()),
        "if any team gives the same result, pin it with \"force\": true");
  }
  Facts->MayUseThreadData = HasThreadData && Facts->Unguarded != Trust::Shown;
  if (!Facts->Body)
    erase_if(K.Reading.Doubts, [](StringRef Doubt) {
      return Doubt.starts_with(OpaqueCallsDoubt);
    });
  else if (!Facts->Body->Line)
    Facts->Body->locate(K.Forks.front());

  for (const CallBase *Push : K.Clauses)
    if (calleeName(*Push).starts_with(NumThreadsCall) &&
        Options.checks("clause")) {
      Facts->Clause.emplace(
          Trust::Force, Push, "the region has a num_threads clause",
          "remove the clause, or pin it with \"force\": true");
      if (Facts->Body)
        Facts->Clause->Callees = Facts->Body->Callees;
    }
}

} // namespace

std::unique_ptr<Examiner> regionExaminer(const Module &M,
                                         const Dialect &Language,
                                         const SafetyOptions &Options) {
  return std::make_unique<RegionExaminer>(M, Language, Options);
}

} // namespace pydevmap
