//===- Redirect.cpp - Let a replay answer a file's calls to OpenMP --------===//

#include "openmp/patch/Redirect.h"
#include "ir/Operation.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/patch/SerialCopy.h"
#include "openmp/regions/Regions.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// These mark a function of the runtime whose calls a replay answers, and the
/// body of a region that is never replayed.
constexpr StringLiteral AnsweredAttribute = "pydevmap-answered",
                        AsWrittenAttribute = "pydevmap-as-written";

SmallVector<CallBase *> callsOf(Function &Callee) {
  SmallVector<CallBase *> Found;
  for (Use &U : Callee.uses())
    if (auto *Call = dyn_cast<CallBase>(U.getUser());
        Call && Call->isCallee(&U))
      Found.push_back(Call);
  return Found;
}

/// Returns those of Users that Entries reach. The linker could take an inline
/// function from a file that was built without pydevmap, so on the way each
/// gives way to a local copy.
SetVector<Function *> reachLocally(ArrayRef<Function *> Entries,
                                   const SetVector<Function *> &Users,
                                   Callees &Calls) {
  SetVector<Function *> Reached;
  DenseMap<Function *, Function *> Copies;
  for (Function *Entry : Entries)
    if (Users.contains(Entry))
      Reached.insert(Entry);
  for (size_t Next = 0; Next < Reached.size(); ++Next)
    for (Instruction &I : instructions(Reached[Next])) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (!Call)
        continue;
      for (const Use *Called : Calls.calledOperands(*Call)) {
        Function *Callee = functionBehind(**Called);
        if (!Users.contains(Callee) ||
            Calls.effectOf(*cast<GlobalValue>(*Called)) != Effect::Body)
          continue;
        if (!Callee->hasLocalLinkage() && !Callee->hasExternalLinkage()) {
          Function *&Copy = Copies[Callee];
          if (ValueToValueMapTy Map; !Copy)
            makeLocal(*(Copy = CloneFunction(Callee, Map)));
          Call->setOperand(Called->getOperandNo(), Callee = Copy);
        }
        Reached.insert(Callee);
      }
    }
  return Reached;
}

/// See OpenLeagues in runtime/replay.c.
void countLeagues(Function &ForkTeams) {
  for (CallBase *Call : callsOf(ForkTeams))
    if (isa<CallInst>(Call)) {
      IRBuilder<> B(Call);
      callRuntime(B, "count_leagues", B.getInt32(1));
      B.SetInsertPoint(Call->getNextNode());
      callRuntime(B, "count_leagues", B.getInt32(~0u));
    }
}

} // namespace

SetVector<Function *> withCallers(ArrayRef<Function *> Start) {
  SetVector<Function *> All(Start.begin(), Start.end());
  for (size_t Next = 0; Next < All.size(); ++Next)
    for (SmallVector<User *> Users(All[Next]->users()); !Users.empty();) {
      User *U = Users.pop_back_val();
      if (isa<GlobalAlias>(U))
        append_range(Users, U->users());
      else if (auto *Call = dyn_cast<CallBase>(U);
               Call && effectByName(calleeName(*Call)) != Effect::Forks)
        All.insert(Call->getFunction());
    }
  return All;
}

void planRedirection(Module &M, ArrayRef<Function *> Exported, Callees &Calls) {
  SmallVector<Function *> Answered;
  for (Function &F : M)
    if (F.isDeclaration() && !F.use_empty() && dependsOnTeam(Calls.effectOf(F)))
      Answered.push_back(&F);
  SmallVector<Function *> Entries(Exported);
  for (Function &F : M)
    if (F.hasFnAttribute(MemberAttribute))
      Entries.push_back(&F);
  SetVector<Function *> Users = withCallers(Answered),
                        Reached = reachLocally(Entries, Users, Calls);
  for (Function *Own : Answered)
    Own->addFnAttr(AnsweredAttribute);
  // These take a thread's number, which changes if a member moves.
  for (Kmp Lock : {Kmp::Critical, Kmp::CriticalWithHint, Kmp::EndCritical})
    if (Function *Own = M.getFunction(symbolOf(Lock));
        Own && Own->isDeclaration())
      Own->addFnAttr(AnsweredAttribute);
  // A function that the user declares harmless must see the same ids as the
  // others, so only the bodies that keep their threads are left out.
  for (Function &F : M)
    if (isOutlined(F) && Users.contains(&F) && !Reached.contains(&F))
      F.addFnAttr(AsWrittenAttribute);
  if (Function *ForkTeams = M.getFunction(symbolOf(Kmp::ForkTeams)))
    countLeagues(*ForkTeams);
}

void redirectToReplay(Module &M) {
  for (Function &Own : M) {
    if (!Own.hasFnAttribute(AnsweredAttribute))
      continue;
    Own.removeFnAttr(AnsweredAttribute);
    std::string Answer = ("replayed_" + runtimeName(Own.getName())).str();
    for (CallBase *Call : callsOf(Own))
      if (Function &Caller = *Call->getFunction();
          !Caller.hasFnAttribute(AsWrittenAttribute))
        Call->setCalledOperand(&runtimeFunction(Answer, Caller));
  }
}

} // namespace pydevmap
