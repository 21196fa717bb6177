//===- SetTeam.cpp - Run one fork on fewer threads ------------------------===//
//
// The fork moves into a function of its own, so that its caller's frame does
// not grow. There, each line below is left out where it cannot apply:
//
//   threads = min(count, most_threads());
//   if (threads == 1 && the loop is plain)
//     body.serial(captures...);
//   else if (it is plain || !replay(body, captures, clause, threads)) {
//     limit_threads(threads, clause);   // If the loop is plain, or forced.
//     __kmpc_fork_call(body, captures...);
//   }
//
//===----------------------------------------------------------------------===//

#include "openmp/patch/SetTeam.h"
#include "ir/LlvmVersion.h"
#include "ir/Operation.h"
#include "openmp/patch/Exports.h"
#include "openmp/patch/HoldLock.h"
#include "openmp/patch/Redirect.h"
#include "openmp/patch/SerialCopy.h"
#include "openmp/regions/ConditionalForks.h"
#include "openmp/regions/Regions.h"
#include "openmp/regions/Worksharing.h"
#include "runtime/CallRuntime.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned PushedThread = 1, PushedValue = 2;

bool mayBe(const Value *Count, function_ref<bool(uint64_t)> Test) {
  if (auto *Select = dyn_cast<SelectInst>(Count))
    return mayBe(Select->getTrueValue(), Test) ||
           mayBe(Select->getFalseValue(), Test);
  auto *Number = dyn_cast<ConstantInt>(Count);
  return !Number || Test(Number->getZExtValue());
}

/// Moves a fork and the calls that pass its clauses on into a new function.
/// Returns the call of that function.
CallInst &isolate(const Kernel &K, CallBase *Fork,
                  ArrayRef<CallBase *> Pushes) {
  SmallVector<Use *> Inputs;
  for (CallBase *Push : Pushes) {
    auto *Thread = dyn_cast<CallInst>(Push->getArgOperand(PushedThread));
    Push->setArgOperand(PushedThread,
                        PoisonValue::get(Type::getInt32Ty(Push->getContext())));
    if (Thread && Thread->use_empty())
      Thread->eraseFromParent();
  }
  SmallVector<CallBase *> Moved(Pushes.begin(), Pushes.end());
  Moved.push_back(Fork);
  for (CallBase *Call : Moved)
    for (Use &Operand : Call->operands())
      if (!isa<Constant>(Operand))
        Inputs.push_back(&Operand);
  SmallVector<Value *> Arguments(map_range(Inputs, std::mem_fn(&Use::get)));
  SmallVector<Type *> Types(map_range(Arguments, std::mem_fn(&Value::getType)));
  IRBuilder<> B(Fork);
  Function &Own = addFunctionBeside(
      *Fork->getFunction(), *FunctionType::get(B.getVoidTy(), Types, false),
      K.Entry->getName() + ".fork");
  Own.addFnAttr(Attribute::NoInline);
  CallInst *Call = B.CreateCall(&Own, Arguments);
  Instruction *Return = ReturnInst::Create(
      B.getContext(), BasicBlock::Create(B.getContext(), "", &Own));
  for (CallBase *Each : Moved) {
    Each->moveBefore(*Return->getParent(), Return->getIterator());
    Each->setDebugLoc({});
  }
  for (auto [Input, Parameter] : zip(Inputs, Own.args()))
    Input->set(&Parameter);
  return *Call;
}

/// The body's own frame must not become part of its caller's.
CallInst *callWithoutInlining(IRBuilder<> &B, Function &Body, Value *Callee,
                              ArrayRef<Value *> Arguments) {
  CallInst *Call = B.CreateCall(Body.getFunctionType(), Callee, Arguments);
  Call->setCallingConv(Body.getCallingConv());
  Call->addFnAttr(Attribute::NoInline);
  return Call;
}

/// A function (thread, id, captures) that calls Body.
Function &makeUnpacker(Function &Body, StructType &Captures) {
  IRBuilder<> B(Body.getContext());
  Type *Pointer = B.getPtrTy();
  Function &Unpacker = addFunctionBeside(
      Body,
      *FunctionType::get(B.getVoidTy(), {Pointer, Pointer, Pointer}, false),
      Body.getName() + ".member");
  Unpacker.addFnAttr(MemberAttribute);
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &Unpacker));
  SmallVector<Value *> Arguments = {Unpacker.getArg(0), Unpacker.getArg(1)};
  for (auto [N, Field] : enumerate(Captures.elements()))
    Arguments.push_back(B.CreateLoad(
        Field, B.CreateStructGEP(&Captures, Unpacker.getArg(2), N)));
  callWithoutInlining(B, Body, &Body, Arguments);
  B.CreateRetVoid();
  return Unpacker;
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
    if (!Begin || kmpCall(*Begin) != Kmp::Serialize ||
        kmpCall(*End) != Kmp::EndSerialize)
      continue;
    Call->getParent()->splice(Begin->getIterator(), Call->getParent(),
                              std::next(Begin->getIterator()),
                              Call->getIterator());
    IRBuilder<> B(Begin);
    Instruction *On, *Off;
    SplitBlockAndInsertIfThenElse(
        B.CreateIsNotNull(callRuntime(B, "most_threads")), Begin, &On, &Off);
    auto *Serial = cast<CallInst>(Call->clone());
    Serial->setCalledOperand(&Copy);
    Serial->insertInto(On->getParent(), On->getIterator());
    Off->getParent()->splice(Off->getIterator(), Begin->getParent(),
                             Begin->getIterator(),
                             std::next(End->getIterator()));
  }
}

/// Clang's marks can make a dynamic loop with a private array go wrong, but
/// only in long chunks. A smaller team must not bring that out. In their place,
/// this says that the runtime keeps no pointer to a loop's bounds. Otherwise
/// stores of integers may change them, and the loop is not vectorised.
void prepareForSmallerTeam(Function &Body) {
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(&Body);
  for (unsigned Next = 0; Next < Reached.size(); ++Next)
    for (Instruction &I : instructions(Reached[Next])) {
      auto *Call = dyn_cast<CallBase>(&I);
      Function *Callee =
          Call ? functionBehind(*Call->getCalledOperand()) : nullptr;
      if (Callee && !Callee->isDeclaration())
        Reached.insert(Callee);
      if (StringRef Name = calleeName(I); kmpCall(Name) != Kmp::StaticInit &&
                                          kmpCall(Name) != Kmp::DispatchNext)
        continue;
      dropParallelMarks(*I.getFunction());
      for (const Use &Argument : Call->args())
        if (isa<AllocaInst>(Argument))
          Call->addParamAttr(Argument.getOperandNo(),
                             notCaptured(I.getContext()));
    }
}

class Patcher {
public:
  Patcher(const Kernel &K, CallBase &Fork, bool IsHosted)
      : K(K), Facts(*K.Region), Fork(Fork), IsHosted(IsHosted), B(&Fork),
        Location(Fork.getArgOperand(0)) {}

  void run(Value *Count, CountFrom Source);

private:
  Value *both(Value *First, Value *Second) {
    return isa<Constant>(First) ? B.CreateAnd(Second, First)
                                : B.CreateAnd(First, Second);
  }
  Value *select(Value *If, Value *Then, Value *Else) {
    return If == B.getTrue()    ? Then
           : If == B.getFalse() ? Else
                                : B.CreateSelect(If, Then, Else);
  }
  /// Emits Action under Condition. The fork is skipped if it returns true.
  void tryIf(Value *Condition, function_ref<Value *()> Action);
  SmallVector<Value *> bodyArguments(Value *Thread);
  Value *runSerialCopy(bool IsShort);
  Value *replay(Value *Clause, Value *Threads);
  Value *runInTeamOfOne(Value *Clause);
  Value *numThreadsClause();

  const Kernel &K;
  const RegionFacts &Facts;
  CallBase &Fork;
  const bool IsHosted;
  IRBuilder<> B;
  Value *Location;
  BasicBlock *Done = nullptr;
};

void Patcher::tryIf(Value *Condition, function_ref<Value *()> Action) {
  if (Condition == B.getFalse())
    return;
  BasicBlock *Before = Fork.getParent(), *Next = Before->splitBasicBlock(&Fork),
             *Inside = BasicBlock::Create(B.getContext(), "",
                                          Fork.getFunction(), Next);
  Before->getTerminator()->eraseFromParent();
  B.SetInsertPoint(Before);
  B.CreateCondBr(Condition, Inside, Next);
  B.SetInsertPoint(Inside);
  B.CreateCondBr(Action(), Done, Next);
  B.SetInsertPoint(&Fork);
}

/// Thread points to the runtime's number for the calling thread.
SmallVector<Value *> Patcher::bodyArguments(Value *Thread) {
  auto *Zero =
      new GlobalVariable(*Fork.getModule(), B.getInt32Ty(),
                         /*isConstant=*/true, GlobalValue::PrivateLinkage,
                         B.getInt32(0), "pydevmap.first");
  SmallVector<Value *> Arguments = {Thread ? Thread : Zero, Zero};
  append_range(Arguments, drop_begin(Fork.args(), ForkBodyOperand + 1));
  return Arguments;
}

Value *Patcher::runSerialCopy(bool IsShort) {
  // Constants would let the compiler fold a * b + c, which rounds otherwise.
  bool HidesConstants = IsHosted && Facts.UsesFloats;
  Function &Copy = makeSerialCopy(*K.Entry, HidesConstants);
  // Otherwise a store of an integer may change a loop's bound.
  for (unsigned Parameter : Facts.Unaliased)
    Copy.addParamAttr(Parameter, Attribute::NoAlias);
  if (IsShort)
    holdLockOnce(Copy);
  CallInst *Call =
      callWithoutInlining(B, Copy, HidesConstants ? hideValue(B, &Copy) : &Copy,
                          bodyArguments(nullptr));
  // On a small core the call, and the cache lines that it spreads the code
  // over, cost several percent. Without arrays, only registers need room.
  if (!IsHosted && Facts.Examined &&
      none_of(instructions(*Facts.Examined),
              [](const Instruction &I) { return isa<AllocaInst>(I); })) {
    Call->removeFnAttr(Attribute::NoInline);
    if (!Copy.hasOptNone())
      Copy.removeFnAttr(Attribute::NoInline);
  }
  if (Facts.Resizes && !HidesConstants && Facts.Reach.Links.empty())
    bypassFalseClauses(K, Copy);
  return B.getTrue();
}

Value *Patcher::replay(Value *Clause, Value *Threads) {
  SmallVector<Value *> Captured(drop_begin(Fork.args(), ForkBodyOperand + 1));
  StructType *Layout = StructType::get(
      B.getContext(),
      SmallVector<Type *>(map_range(Captured, std::mem_fn(&Value::getType))));
  Value *Captures = IRBuilder<>(&Fork.getFunction()->getEntryBlock().front())
                        .CreateAlloca(Layout);
  for (auto [N, Capture] : enumerate(Captured))
    B.CreateStore(Capture, B.CreateStructGEP(Layout, Captures, N));
  return callRuntime(
      B, "replay",
      {Location, &makeUnpacker(*K.Entry, *Layout), Captures, Clause, Threads});
}

/// A forced region may call the runtime itself, so it gets a real team of one.
Value *Patcher::runInTeamOfOne(Value *Clause) {
  Value *Thread = IRBuilder<>(&Fork.getFunction()->getEntryBlock().front())
                      .CreateAlloca(B.getInt32Ty());
  Value *Levels = callRuntime(B, "enter_alone", {Location, Clause});
  B.CreateStore(callRuntime(B, "thread_number", {Location}), Thread);
  callWithoutInlining(B, *K.Entry, K.Entry, bodyArguments(Thread));
  callRuntime(B, "leave_alone", {Location, Levels});
  return B.getTrue();
}

/// 0 where there is none.
Value *Patcher::numThreadsClause() {
  Value *Clause = B.getInt32(0);
  for (CallBase *Push : K.Clauses)
    if (kmpCall(*Push) == Kmp::PushThreads)
      Clause = Push->getArgOperand(PushedValue);
  if (Value *Condition = conditionOf(Fork))
    Clause =
        B.CreateSelect(B.CreateIsNotNull(Condition), Clause, B.getInt32(1));
  return Clause;
}

void Patcher::run(Value *Count, CountFrom Source) {
  bool MayForce = Source >= CountFrom::ForcedPin;
  Value *One = B.getInt32(1), *NoLimit = B.getInt32(~0u);
  if (IsHosted && (Facts.Resizes || MayForce))
    prepareForSmallerTeam(*K.Entry);
  Done = Fork.getParent()->splitBasicBlock(Fork.getNextNode());
  B.SetInsertPoint(&Fork);
  Value *IsForced = B.getInt1(Source == CountFrom::ForcedPin);
  if (Source == CountFrom::Measurement) {
    IsForced = B.CreateICmpSLT(Count, B.getInt32(0));
    Count = B.CreateSelect(IsForced, B.CreateNeg(Count), Count);
  }
  bool MayBeOne = IsHosted || mayBe(Count, [](uint64_t N) { return N == 1; });
  bool MayBeMore = IsHosted || mayBe(Count, [](uint64_t N) { return N > 1; });
  Count = select(B.CreateIsNull(Count), NoLimit, Count);
  Value *Most = IsHosted ? callRuntime(B, "most_threads") : NoLimit;
  Value *IsOn = B.CreateIsNotNull(Most);
  // Where pydevmap is off, this is 0.
  Value *Threads =
      IsHosted ? B.CreateBinaryIntrinsic(Intrinsic::umin, Count, Most) : Count;
  Value *Clause = numThreadsClause();
  Value *AreKnown =
      (Facts.Replays || Facts.IsPlain) && !Facts.Reach.Links.empty()
          ? emitCalleesCheck(B, Facts.Reach)
          : B.getTrue();
  Value *Resizes = both(B.getInt1(Facts.Resizes), AreKnown);
  if (Facts.Resizes && canShareMarkers(*Fork.getModule()))
    Resizes =
        both(Resizes, callRuntime(B, "may_resize",
                                  {B.getInt1(Facts.UsesFloats), Threads}));

  bool Copies = Facts.IsPlain && MayBeOne && Facts.HasUsualForks;
  Value *IsForcedAlone = both(IsForced, B.CreateICmpEQ(Count, One));
  Value *MayCopy = select(IsForcedAlone, AreKnown, Resizes);
  // A pin or a false if clause may make long work serial, while other threads
  // wait for its lock.
  if (Copies && MayCopy != B.getFalse())
    tryIf(both(MayCopy, B.CreateICmpEQ(Threads, One)), [&] {
      return runSerialCopy(IsHosted && Source == CountFrom::Model &&
                           K.Entry->hasOneUse());
    });
  // Whatever else keeps a plain loop's team would stop its replay too.
  Value *NeedsReplay =
      Facts.Resizes && !Facts.UsesFloats ? B.getFalse() : B.CreateNot(Resizes);
  Value *Replays = both(both(B.getInt1(Facts.Replays), AreKnown),
                        select(IsForced, B.getTrue(), NeedsReplay));
  if (Replays != B.getFalse())
    tryIf(both(both(Replays, IsOn), B.CreateOr(B.CreateICmpNE(Threads, NoLimit),
                                               B.CreateICmpEQ(Clause, One))),
          [&] {
            if (!MayForce)
              return replay(Clause, Threads);
            Value *Lowered = callRuntime(B, "lowered_clause", {Count, Clause});
            return replay(select(IsForced, Lowered, Clause),
                          select(IsForced, Most, Threads));
          });

  Value *Shrinks = both(select(IsForced, B.getTrue(), Resizes), IsOn);
  Value *Team = select(Replays, Count, Threads);
  if (IsHosted && MayForce && Facts.HasUsualForks)
    tryIf(both(Shrinks, B.CreateICmpEQ(Team, One)),
          [&] { return runInTeamOfOne(Clause); });
  // A clause that no fork takes up would pass to the next region.
  if (Facts.HasUsualForks)
    for (CallBase *Push : K.Clauses) {
      if (IsHosted)
        Push->setArgOperand(PushedThread,
                            callRuntime(B, "thread_number", {Location}));
      Push->moveBefore(*Fork.getParent(), Fork.getIterator());
    }
  if (Shrinks != B.getFalse() && (MayBeMore || !Copies))
    callRuntime(B, "limit_threads",
                {Location, select(Shrinks, Team, NoLimit), Clause});
}

} // namespace

void setTeam(Kernel &K, size_t Number, CountFrom Source,
             CountEmitter EmitCount) {
  CallBase &Fork = *K.Forks[Number];
  bool IsHosted = machineOf(*Fork.getModule()).IsHosted;
  // With several forks, which clause is whose is not known.
  if (!isa<CallInst>(Fork) || (!K.Clauses.empty() && !K.Region->HasUsualForks))
    return;
  // On a small core, one more call would cost more than its few words of stack.
  if (IsHosted)
    K.Forks[Number] = &isolate(K, &Fork, K.Clauses);
  Value *Count = EmitCount(Fork);
  Patcher(K, Fork, IsHosted).run(Count, Source);
}

} // namespace pydevmap
