//===- Effects.cpp - Nothing that depends on the team may outlive the region
//===//

#include "safety/Effects.h"
#include "ir/Operation.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool isTime(const Value *V, Subject &S, unsigned Depth = 0) {
  constexpr unsigned MaxDepth = 4;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Depth > MaxDepth)
    return false;
  return S.effectOf(*I) == Effect::ReadsClock ||
         (isa<BinaryOperator, CastInst>(I) &&
          any_of(I->operands(), [&](const Value *Operand) {
            return isTime(Operand, S, Depth + 1);
          }));
}

/// Whether every thread may make this write: it merges the thread's share of a
/// reduction, or making it twice is the same as making it once.
bool mayBeRepeated(const Instruction &Write, const TeamFlow &Flow) {
  if (!isa<StoreInst, AtomicRMWInst>(Write) ||
      Flow.of(Write.getOperand(isa<StoreInst>(Write)), Write).dependsOnTeam())
    return false;
  if (isa<StoreInst>(Write) && isa<Constant>(Write.getOperand(0)))
    return true;
  Update Merge = updateBy(Write);
  unsigned Shares = 0;
  for (const Value *Operand : Merge.Operands)
    if (Taint Share = Flow.of(Operand, Write); Share.dependsOnTeam()) {
      ++Shares;
      // A narrower share would overflow sooner in a smaller team.
      bool MayWrap =
          Operand->getType()->isIntegerTy() && Share.Bits < Merge.Bits;
      Merge.By &= Share.ShareOf & (MayWrap ? ~(Sum | Product) : AnyOperator);
    }
  if (Shares)
    return Shares == 1 && Merge.By;
  return Merge.Operands.size() == 1 &&
         Merge.By & neutralFor(Merge.Operands.front());
}

/// As in `if (part) total += part` and `if (failed) status = 1`, where a thread
/// that skips the write would have changed nothing by it.
bool skipsOnlyNeutralWrite(const Instruction &Write, const TeamFlow &Flow) {
  const BasicBlock *From = Write.getParent()->getSinglePredecessor();
  auto *Branch = From ? dyn_cast<BranchInst>(From->getTerminator()) : nullptr;
  if (!Branch || Branch->getSuccessor(0) != Write.getParent() ||
      Flow.controlOf(*Branch).dependsOnTeam())
    return false;
  if (isa<StoreInst>(Write) && isa<Constant>(Write.getOperand(0)))
    return Flow.of(Branch->getOperand(0), *Branch).ShareOf & AnyTrue;
  Update Merge = updateBy(Write);
  auto *Test = dyn_cast<CmpInst>(Branch->getOperand(0));
  return Test &&
         is_contained({CmpInst::ICMP_NE, CmpInst::FCMP_UNE},
                      Test->getPredicate()) &&
         isa<Constant>(Test->getOperand(1)) &&
         cast<Constant>(Test->getOperand(1))->isNullValue() &&
         Merge.By & (Sum | Parity | BitOr) && Merge.Operands.size() == 1 &&
         Merge.Operands[0] == Test->getOperand(0);
}

bool hasCarriedOperand(const Instruction &Write, const TeamFlow &Flow) {
  return any_of(updateBy(Write).Operands, [&](const Value *Operand) {
    return Flow.of(Operand, Write).dependsOnTeam();
  });
}

void refuseDependent(Subject &S, const Instruction &I, const Taint &On) {
  StringRef Query = On.Source ? calleeName(*On.Source) : "";
  if (!(On.Causes & Taint::Identity))
    return S.refuse("carried", I,
                    "iterations pass on a private value, so the result may "
                    "depend on which of them share a thread",
                    "set it anew in each iteration, or make it a reduction",
                    On.Source);
  std::string How = Query == "__kmpc_masked"    ? ": it has a masked filter"
                    : Query.starts_with("omp_") ? ": it calls " + Query.str()
                                                : "";
  S.refuse("identity", I,
           "the result may depend on thread ids or the team's size" + How,
           "index by the iteration instead", On.Source);
}

} // namespace

void checkEffects(Subject &S, const PrivateMemory &Memory,
                  const TeamFlow &Flow) {
  for (const BasicBlock *Block : S.Body.Order)
    for (const Instruction &I : *Block) {
      Effect Does = S.effectOf(I);
      StringRef Name = calleeName(I);
      bool Acts = Does >= Effect::Harmless && !Name.starts_with("omp_get_") &&
                  !Name.starts_with("omp_in_");
      bool Writes = Does < Effect::Harmless && Memory.outlivesRegion(I);
      const Loop *Around = S.Body.Loops.getLoopFor(Block);
      Taint Inputs = Acts || Writes || Does == Effect::Barrier
                         ? Flow.inputsOf(I)
                         : Taint();
      // With another id, a loop may never end.
      if (I.isTerminator() && Around && Around->isLoopExiting(Block))
        if (Taint Exit = Flow.inputsOf(I); Exit.Causes & Taint::Identity)
          refuseDependent(S, I, Exit);
      if (!Acts && !Writes && Does != Effect::Barrier)
        continue;

      Taint Control = Flow.controlOf(I);
      bool IsTimer = isa<StoreInst>(I) && isTime(I.getOperand(0), S);
      bool IsDiagnostic =
          Does == Effect::Prints && printsDiagnostic(cast<CallBase>(I));
      bool GuardedById = Control.Causes & Taint::Identity;
      bool IsRepeated = !S.pieceOf(I) && Does != Effect::Barrier &&
                        Does != Effect::Harmless &&
                        (!Name.starts_with("__kmpc_") ||
                         Name.starts_with("__kmpc_omp_task_alloc"));
      if (!Inputs.dependsOnTeam() &&
          ((IsTimer && !(Control.Causes & Taint::Carried)) ||
           (IsDiagnostic && GuardedById)))
        continue;
      if (Control.dependsOnTeam() &&
          !(IsRepeated && skipsOnlyNeutralWrite(I, Flow)))
        refuseDependent(S, I, Control);
      else if (IsRepeated && mayBeRepeated(I, Flow))
        continue;
      else if (Inputs.dependsOnTeam() &&
               (!IsRepeated || Inputs.Causes & Taint::Identity ||
                !updateBy(I).By || hasCarriedOperand(I, Flow)))
        refuseDependent(S, I, Inputs);
      else if (isa<StoreInst>(I) && Memory.pointsToThreadsOwn(I.getOperand(0)))
        S.refuse("identity", I,
                 "it publishes an address that differs from thread to thread",
                 "");
      else if (IsRepeated)
        S.refuse("repeated", I,
                 "every thread repeats an effect outside any worksharing loop, "
                 "so the result may depend on the thread count",
                 "put it in a single block");
    }
}

} // namespace pydevmap
