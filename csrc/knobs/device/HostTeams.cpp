//===- HostTeams.cpp - A construct's teams, on the host's own threads -----===//

#include "knobs/device/HostTeams.h"
#include "ir/Operation.h"
#include "knobs/device/ThreadState.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/target/Launch.h"
#include "openmp/target/OneTeam.h"
#include "runtime/CallRuntime.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// In a loop's start and in a num_threads clause alike, after the location and
/// the thread.
constexpr unsigned SettingOperand = 2;
/// From kmp_distribute_static down to kmp_sch_static, with chunks or without.
constexpr unsigned DistributeToStatic = 58;

/// Whether something other than Code's own loops may ask about the league.
bool needsLeague(const Kernel &K, Function &Code) {
  if (K.Region->Refused)
    return true;
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(&Code);
  for (unsigned Next = 0; Next < Reached.size(); ++Next)
    for (Instruction &I : instructions(Reached[Next])) {
      if (kmpCall(I) == Kmp::DistributeInit || (Next && startsDistribute(&I)))
        return true;
      for (Value *Operand : I.operands())
        if (auto *Callee = dyn_cast<Function>(Operand))
          Reached.insert(Callee);
    }
  return false;
}

/// Returns a function that runs Body as a member of any team. Body is not
/// copied, so the decisions for its regions hold in both uses. It tells them
/// apart by its second parameter, which libomp never leaves null.
Function &asMember(Function &Body) {
  Function &Code = codeOf(Body);
  for (Instruction &I : instructions(Code)) {
    bool Distributes = startsDistribute(&I);
    if (!Distributes && kmpCall(I) != Kmp::PushThreads)
      continue;
    IRBuilder<> B(&I);
    Value *Written = I.getOperand(SettingOperand);
    Value *OnHost = Distributes
                        ? B.CreateSub(Written, B.getInt32(DistributeToStatic))
                        : callRuntime(B, "host_threads", Written);
    I.setOperand(SettingOperand, B.CreateSelect(B.CreateIsNull(Code.getArg(1)),
                                                OnHost, Written));
  }
  Function *Member =
      Function::Create(Body.getFunctionType(), GlobalValue::InternalLinkage,
                       "pydevmap.member", Body.getParent());
  Member->copyAttributesFrom(&Body);
  IRBuilder<> B(BasicBlock::Create(Body.getContext(), "", Member));
  SmallVector<Value *> Arguments(make_pointer_range(Member->args()));
  Arguments[1] = ConstantPointerNull::get(B.getPtrTy());
  B.CreateCall(&Body, Arguments);
  B.CreateRetVoid();
  return *Member;
}

/// Clauses holds num_teams and thread_limit.
void replaceLeague(CallBase &League, ArrayRef<Value *> Clauses) {
  Function &Member = asMember(*forkedBy(League));
  Module &M = *Member.getParent();
  IRBuilder<> B(&League.getFunction()->getEntryBlock().front());
  // A HostTeams of offload.c, which begins with the thread's number.
  Value *Teams = B.CreateAlloca(ArrayType::get(B.getInt32Ty(), 3));
  B.SetInsertPoint(&League);
  ThreadState Before(B);
  Value *Forks =
      callRuntime(B, "begin_host_teams",
                  {Teams, League.getArgOperand(0), Clauses[0], Clauses[1]});
  Before.restore(B);
  Instruction *Many, *One;
  SplitBlockAndInsertIfThenElse(Forks, &League, &Many, &One);
  SmallVector<Value *> Arguments(League.args());
  Arguments[ForkBodyOperand] = &Member;
  B.SetInsertPoint(Many);
  B.CreateCall(
      M.getOrInsertFunction(symbolOf(Kmp::Fork), League.getFunctionType()),
      Arguments);
  Arguments.erase(Arguments.begin());
  Arguments[0] = Teams;
  Arguments[1] = ConstantPointerNull::get(B.getPtrTy());
  B.SetInsertPoint(One);
  B.CreateCall(&Member, Arguments);
  B.SetInsertPoint(&League);
  callRuntime(B, "end_host_teams", Teams);
  League.eraseFromParent();
}

/// Whether Member's parameters are those that the league passes.
bool passesItsParameters(CallBase &League) {
  Function &Body = *forkedBy(League);
  return isa<CallInst>(League) && Body.arg_size() + 1 == League.arg_size() &&
         all_of(drop_begin(Body.args(), 2), [&](Argument &Each) {
           return Each.getType() ==
                  League.getArgOperand(Each.getArgNo() + 1)->getType();
         });
}

} // namespace

Function &withHostTeams(const Kernel &K) {
  Function &HostVersion = *K.Entry;
  CallBase *Teams = teamsOf(HostVersion);
  if (!Teams)
    return HostVersion;
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(Teams->getFunction(), Map);
  auto &League = *cast<CallBase>(Map[Teams]);
  IRBuilder<> B(&League);
  Value *Clauses[] = {B.getInt32(0), B.getInt32(0)};
  for (Instruction &I : make_early_inc_range(instructions(Copy)))
    if (kmpCall(I) == Kmp::PushTeams) {
      auto Arguments = cast<CallBase>(I).args();
      std::copy(Arguments.end() - 2, Arguments.end(), Clauses);
      I.eraseFromParent();
    }
  if (sharesOnlyAmongTeams(HostVersion))
    Clauses[1] = B.getInt32(1);
  if (passesItsParameters(League) &&
      !needsLeague(K, codeOf(*forkedBy(League)))) {
    replaceLeague(League, Clauses);
  } else {
    ThreadState Before(B);
    callRuntime(B, "push_host_teams",
                {League.getArgOperand(0), Clauses[0], Clauses[1]});
    Before.restore(B);
  }
  if (Teams->getFunction() == &HostVersion)
    return *Copy;
  ValueToValueMapTy ToCopy;
  ToCopy[Teams->getFunction()] = Copy;
  return *CloneFunction(&HostVersion, ToCopy);
}

} // namespace pydevmap
