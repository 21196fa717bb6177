//===- Subject.cpp - A region under examination ---------------------------===//

#include "safety/Subject.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Kernel.h"
#include "ir/Operation.h"
#include "ir/canonical/Flattener.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {

using namespace PatternMatch;

Effect Subject::effectOf(const Instruction &I) {
  auto *Call = dyn_cast<CallBase>(const_cast<Instruction *>(&I));
  if (!Call)
    return Effect::None;
  // A function that is passed on makes the call differ from the callee's
  // others.
  if (any_of(Call->args(), IsaPred<Function>))
    return Calls.effectOf(*Call, Copier);
  auto [Known, IsNew] = Effects.try_emplace(
      Call->getCalledFunction() ? Call->getCalledOperand() : Call);
  if (IsNew)
    Known->second = Calls.effectOf(*Call, Copier);
  return Known->second;
}

/// The call behind a test such as `omp_get_thread_num() == 0`.
CallBase *Subject::electingCall(Value *Test, bool Holds) {
  auto *Compare = dyn_cast<ICmpInst>(Test);
  if (!Compare || !Compare->isEquality())
    return nullptr;
  Value *Tested = Compare->getOperand(0), *Zero = Compare->getOperand(1);
  if (isa<Constant>(Tested))
    std::swap(Tested, Zero);
  match(Tested, m_ZExtOrSExt(m_Value(Tested)));
  auto *Call = dyn_cast<CallBase>(Tested);
  if (!Call || !match(Zero, m_Zero()))
    return nullptr;
  bool IsZero = Holds == (Compare->getPredicate() == ICmpInst::ICMP_EQ);
  if (IsZero)
    return calleeName(*Call) == "omp_get_thread_num" ? Call : nullptr;
  // A smaller team may lack any thread but the first.
  bool IsFiltered = calleeName(*Call) == "__kmpc_masked" &&
                    !match(Call->getArgOperand(2), m_Zero());
  return effectOf(*Call) == Effect::Elects && !IsFiltered ? Call : nullptr;
}

void Subject::findPieces() {
  for (const SharedLoop &L : Body.Shared) {
    const Piece *Made = Pieces.emplace_back(new Piece{&L, nullptr}).get();
    for (const BasicBlock *Block : L.Loop->blocks())
      PieceOf[Block] = Made;
  }
  for (BasicBlock *Block : Body.Order) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || !Branch->isConditional() || PieceOf.count(Block))
      continue;
    for (bool Holds : {true, false})
      for (Value *Test : impliedBy(Branch->getCondition(), Holds)) {
        CallBase *Call = electingCall(Test, Holds);
        BasicBlock *Entry = Branch->getSuccessor(!Holds);
        if (!Call || PieceOf.count(Entry) ||
            !Body.Tree.dominates(BasicBlockEdge(Block, Entry), Entry))
          continue;
        Elections.insert({Test, Holds});
        Piece *Made = Pieces.emplace_back(new Piece).get();
        for (const SharedLoop &L : Body.Shared)
          if (is_contained(Call->args(), L.Marker))
            Made->Follows = &L;
        SmallVector<BasicBlock *> Inside;
        Body.Tree.getDescendants(Entry, Inside);
        for (const BasicBlock *Each : Inside)
          PieceOf.try_emplace(Each, Made);
      }
  }
}

void Subject::refuse(StringRef Check, const Instruction &At, const Twine &Cause,
                     StringRef Remedy, const Instruction *Source) {
  if (!Options.checks(Check))
    return;
  bool HasPlace =
      Source && Source->getDebugLoc() && Source->getDebugLoc().getLine();
  std::string Advice = Remedy.empty() ? "" : Remedy.str() + ", or ";
  Findings.push_back(
      {&At, Refusal(Trust::Force, HasPlace ? Source : &At, Cause.str(),
                    Advice + "if any team gives the same result, pin it with "
                             "\"force\": true")});
}

static void checkThreadData(Subject &S, const Instruction &I) {
  const GlobalValue *Variable = nullptr;
  for (const Value *Operand : I.operands())
    Variable = Variable ? Variable : threadLocalIn(Operand);
  if (Variable || S.effectOf(I) == Effect::UsesThreadData)
    S.refuse("thread-data", I,
             "it uses threadprivate or thread-local data" +
                 (Variable ? " (" + sourceName(Variable->getName()) + ")" : ""),
             "");
}

void checkCalls(Subject &S) {
  for (const BasicBlock *Block : S.Body.Order)
    for (const Instruction &I : *Block) {
      checkThreadData(S, I);
      Effect Does = S.effectOf(I);
      if (Does == Effect::Barrier && calleeName(I) != CheckMarker &&
          S.pieceOf(I))
        S.refuse("identity", I,
                 "only some threads reach a barrier or a worksharing loop", "");
      if (Does < Effect::Unseen)
        continue;
      std::string Name = S.Calls.nameOf(cast<CallBase>(I));
      auto *Callee = dyn_cast_or_null<Function>(
          S.Copier.original(cast<CallBase>(I).getCalledOperand()));
      bool HasBody = Callee && S.Calls.shouldRead(*Callee);
      bool IsRuntime = StringRef(Name).starts_with("__kmpc_");
      std::string Call =
          StringRef(Name).starts_with("__kmpc_omp_task") ? "starts tasks"
          : calleeName(I).empty() ? "calls through a function pointer"
                                  : "calls " + Name;
      if (Does == Effect::Forks)
        S.refuse("nested", I,
                 IsRuntime
                     ? "it contains a nested parallel region, which a serial "
                       "run would wake"
                     : "it " + Call +
                           ", which starts or sets up a nested parallel region",
                 "");
      else if (Does == Effect::Blocks)
        S.refuse("waiting", I,
                 "it " + Call + ", which may wait for another thread", "");
      // The answer to a direct query is followed to where it is used.
      else if (Does == Effect::Identifies &&
               !StringRef(Name).starts_with("omp_get_") &&
               !StringRef(Name).starts_with("omp_in_"))
        S.refuse("identity", I,
                 "it " + Call +
                     ", and so depends on thread ids or the team's size",
                 "");
      else if (Does == Effect::Unseen && S.Options.checks("unseen"))
        S.Findings.push_back(
            {&I,
             Refusal(Trust::Pin, &I,
                     "it " + Call +
                         (IsRuntime ? ", which the check cannot follow"
                          : HasBody ? ", which leads to code that is opaque to "
                                      "this compile"
                                    : ", which is opaque to this compile"),
                     IsRuntime ? "pin the region"
                               : "pin the region, or if the call is the same "
                                 "on any thread, add -fdevmap-harmless=" +
                                     Name)});
    }
}

} // namespace pydevmap
