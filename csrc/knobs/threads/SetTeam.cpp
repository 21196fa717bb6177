//===- SetTeam.cpp - Run one fork on fewer threads ------------------------===//
//
//   if (count == 1 && is_on())
//     body.serial(captures...);
//   else {
//     limit_threads(location, count, clause);   // See csrc/runtime/team.c.
//     __kmpc_fork_call(location, ..., body, captures...);
//   }
//
//===----------------------------------------------------------------------===//

#include "knobs/threads/SetTeam.h"
#include "dialects/openmp/ConditionalForks.h"
#include "dialects/openmp/ForkValues.h"
#include "dialects/openmp/Regions.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/LlvmVersion.h"
#include "ir/Operation.h"
#include "knobs/threads/HoldLock.h"
#include "knobs/threads/SerialCopy.h"
#include "runtime/CallRuntime.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

bool mayBe(const Value *Count, function_ref<bool(uint64_t)> Test) {
  if (auto *Select = dyn_cast<SelectInst>(Count))
    return mayBe(Select->getTrueValue(), Test) ||
           mayBe(Select->getFalseValue(), Test);
  auto *Number = dyn_cast<ConstantInt>(Count);
  return !Number || Test(Number->getZExtValue());
}

/// Whether the body can be called with the fork's own arguments.
bool canCallDirectly(const Kernel &K, const CallBase &Fork) {
  return isa<CallInst>(Fork) && (K.Clauses.empty() || K.Forks.size() == 1) &&
         !K.Entry->isVarArg() &&
         K.Entry->arg_size() >= FirstCapturedParameter &&
         forkOperandOf(K.Entry->arg_size()) == Fork.arg_size() &&
         all_of(drop_begin(K.Entry->args(), FirstCapturedParameter),
                [&](const Argument &Parameter) {
                  return Fork.getArgOperand(forkOperandOf(Parameter.getArgNo()))
                             ->getType() == Parameter.getType();
                });
}

void callBody(IRBuilder<> &B, Function &Body, CallBase &Fork, Value *Thread) {
  IRBuilder<> AtEntry(&Fork.getFunction()->getEntryBlock().front());
  SmallVector<Value *> Arguments;
  for (Value *Id : {Thread, static_cast<Value *>(B.getInt32(0))})
    B.CreateStore(Id,
                  Arguments.emplace_back(AtEntry.CreateAlloca(B.getInt32Ty())));
  Arguments.append(Fork.arg_begin() + ForkBodyOperand + 1, Fork.arg_end());
  B.CreateCall(&Body, Arguments)->setCallingConv(Body.getCallingConv());
}

/// Code that was not shown independent may call the runtime itself, so it gets
/// a real team of one.
void runInTeamOfOne(IRBuilder<> &B, const Kernel &K, CallBase &Fork,
                    Value *Clause) {
  Value *Location = Fork.getArgOperand(0);
  Value *Levels = callRuntime(B, "enter_alone", {Location, Clause});
  callBody(B, *K.Entry, Fork, callRuntime(B, "thread_number", {Location}));
  callRuntime(B, "leave_alone", {Location, Levels});
}

/// Where an if clause is false, clang calls the body in a team of one.
void bypassFalseClauses(const Kernel &K, Function &Copy) {
  for (User *U : SmallVector<User *>(K.Entry->users())) {
    auto *Call = dyn_cast<CallInst>(U);
    if (!Call || Call->getCalledOperand() != K.Entry)
      continue;
    Instruction *Begin = Call->getPrevNode(), *End = Call->getNextNode();
    while (isa_and_nonnull<StoreInst>(Begin))
      Begin = Begin->getPrevNode();
    if (!Begin || calleeName(*Begin) != "__kmpc_serialized_parallel" ||
        calleeName(*End) != "__kmpc_end_serialized_parallel")
      continue;
    Call->getParent()->splice(Begin->getIterator(), Call->getParent(),
                              std::next(Begin->getIterator()),
                              Call->getIterator());
    IRBuilder<> B(Begin);
    Instruction *On, *Off;
    SplitBlockAndInsertIfThenElse(callRuntime(B, "is_on"), Begin, &On, &Off);
    auto *Serial = cast<CallInst>(Call->clone());
    Serial->setCalledOperand(&Copy);
    Serial->insertInto(On->getParent(), On->getIterator());
    Off->getParent()->splice(Off->getIterator(), Begin->getParent(),
                             Begin->getIterator(),
                             std::next(End->getIterator()));
  }
}

void runSerially(Instruction *Before, const Kernel &K, CallBase &Fork,
                 Value *IsShown, Value *Clause, bool IsShort) {
  IRBuilder<> B(Before);
  Instruction *IfShown = Before, *Otherwise = Before;
  if (auto *Fixed = dyn_cast<ConstantInt>(IsShown))
    (Fixed->isOne() ? Otherwise : IfShown) = nullptr;
  else
    SplitBlockAndInsertIfThenElse(IsShown, Before, &IfShown, &Otherwise);
  for (Instruction *Place : {IfShown, Otherwise}) {
    if (!Place)
      continue;
    B.SetInsertPoint(Place);
    B.SetCurrentDebugLocation(Fork.getDebugLoc());
    if (Place == Otherwise) {
      runInTeamOfOne(B, K, Fork, Clause);
      continue;
    }
    Function &Copy = makeSerialCopy(*K.Entry);
    if (IsShort)
      holdLockOnce(Copy);
    callBody(B, Copy, Fork, B.getInt32(0));
    if (K.Region->Unguarded == Trust::Shown && !K.Region->CallsDeclared)
      bypassFalseClauses(K, Copy);
  }
}

/// The runtime keeps no pointer to a loop's bounds. Unless that is said, stores
/// of integers may change them, and only the serial copy gets vectorised.
void releaseLoopBounds(Function &Body) {
  dropParallelMarks(Body);
  for (Instruction &I : instructions(Body)) {
    auto *Call = dyn_cast<CallBase>(&I);
    StringRef Name = calleeName(I);
    if (Name.ends_with("omp_outlined_debug__") && Call->getCalledFunction() &&
        Call->getCalledFunction() != &Body)
      releaseLoopBounds(*Call->getCalledFunction());
    if (Name.starts_with("__kmpc_for_static_init_") ||
        Name.starts_with("__kmpc_dispatch_next_"))
      for (const Use &Argument : Call->args())
        if (isa<AllocaInst>(Argument))
          Call->addParamAttr(Argument.getOperandNo(),
                             notCaptured(I.getContext()));
  }
}

/// Clang's marks can make a dynamic loop with a private array go wrong, but
/// only in long chunks. A smaller team must not bring that out in a callee.
void dropMarksOfOrphans(Module &M) {
  for (StringRef Width : {"4", "4u", "8", "8u"})
    if (Function *Next = M.getFunction(("__kmpc_dispatch_next_" + Width).str()))
      for (User *U : Next->users())
        if (auto *Call = dyn_cast<CallBase>(U);
            Call && !isOutlined(*Call->getFunction()))
          dropParallelMarks(*Call->getFunction());
}

/// Reads the switch only for a count of 1: a team may keep taking its cache
/// line away, by writing to the program's variables beside it.
Value *goesSerial(CallBase &Fork, Value *Count) {
  IRBuilder<> B(&Fork);
  BasicBlock *Before = Fork.getParent();
  Instruction *IfOne = SplitBlockAndInsertIfThen(
      B.CreateICmpEQ(Count, B.getInt32(1)), &Fork, /*Unreachable=*/false);
  B.SetInsertPoint(IfOne);
  Value *IsOn = callRuntime(B, "is_on");
  B.SetInsertPoint(&Fork);
  PHINode *Goes = B.CreatePHI(B.getInt1Ty(), 2);
  Goes->addIncoming(B.getFalse(), Before);
  Goes->addIncoming(IsOn, IfOne->getParent());
  return Goes;
}

} // namespace

void setTeam(const Kernel &K, CallBase &Fork, Value *Count, Trust Given) {
  const RegionFacts &Facts = *K.Region;
  bool Hosted =
      Triple(Fork.getModule()->getTargetTriple()).getOS() != Triple::UnknownOS;
  if (Hosted)
    releaseLoopBounds(*K.Entry);
  IRBuilder<> B(&Fork);
  Value *IsShown = B.getInt1(!Facts.Body);
  if (Facts.isConditional(Given))
    Count = B.CreateSelect(emitAtFork(Facts.OnlyIf, Fork, *Facts.Copier), Count,
                           B.getInt32(0));
  else if (!Facts.Body && Facts.Unguarded != Trust::Shown)
    IsShown =
        Hosted ? emitAtFork(Facts.OnlyIf, Fork, *Facts.Copier) : B.getFalse();

  // Inside another region, a callee would see that team's thread numbers.
  if (Hosted && Facts.CallsDeclared && !Facts.Body)
    IsShown = B.CreateAnd(callRuntime(B, "is_outermost"), IsShown);

  Value *Clause = B.getInt32(0);
  for (CallBase *Push : K.Clauses)
    if (calleeName(*Push).starts_with(NumThreadsCall)) {
      // With several forks, which clause is whose is not known.
      if (K.Forks.size() > 1)
        return;
      Clause = Push->getArgOperand(2);
    }
  if (Value *Condition = conditionOf(Fork))
    Clause =
        B.CreateSelect(B.CreateIsNotNull(Condition), Clause, B.getInt32(1));

  bool Bypasses =
      canCallDirectly(K, Fork) && (Hosted || IsShown == B.getTrue());
  if (Bypasses && mayBe(Count, [](uint64_t N) { return N == 1; })) {
    Instruction *Serial, *Parallel;
    SplitBlockAndInsertIfThenElse(goesSerial(Fork, Count), &Fork, &Serial,
                                  &Parallel);
    // A clause that no fork takes up would pass to the next region.
    for (CallBase *Push : K.Clauses)
      Push->moveBefore(*Parallel->getParent(), Parallel->getIterator());
    Fork.moveBefore(*Parallel->getParent(), Parallel->getIterator());
    // A pin or a false if clause may make long work serial, while other threads
    // wait for its lock.
    bool IsShort = Hosted && Given == Trust::Shown && K.Entry->hasOneUse();
    runSerially(Serial, K, Fork, IsShown, Clause, IsShort);
    B.SetInsertPoint(&Fork);
  }
  bool Lowers = mayBe(Count, [&](uint64_t N) { return N > Bypasses; });
  if (Hosted && (Lowers || IsShown != B.getTrue()))
    dropMarksOfOrphans(*Fork.getModule());
  if (Lowers)
    callRuntime(B, "limit_threads", {Fork.getArgOperand(0), Count, Clause});
}

} // namespace pydevmap
