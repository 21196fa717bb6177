//===- ForkPatch.cpp - The steps that a patched fork is made of -----------===//

#include "openmp/patch/ForkPatch.h"

#include "ir/LlvmVersion.h"
#include "ir/Operation.h"
#include "machine/Machine.h"
#include "openmp/patch/HoldLock.h"
#include "openmp/patch/Redirect.h"
#include "openmp/patch/SerialCopy.h"
#include "openmp/regions/ConditionalForks.h"
#include "runtime/CallRuntime.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned PushedThread = 1, PushedValue = 2;

/// Returns the call of the new function.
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

} // namespace

void isolateFork(Kernel &K, size_t Number) {
  K.Forks[Number] = &isolate(K, K.Forks[Number], K.Clauses);
}

ForkPatch::ForkPatch(const Kernel &K, CallBase &Fork)
    : K(K), Facts(*K.Region), Fork(Fork),
      IsHosted(machineOf(*Fork.getModule()).IsHosted), B(&Fork),
      Location(Fork.getArgOperand(0)) {}

void ForkPatch::splitAfterFork() {
  Done = Fork.getParent()->splitBasicBlock(Fork.getNextNode());
  B.SetInsertPoint(&Fork);
}

void ForkPatch::tryIf(Value *Condition, function_ref<Value *()> Action) {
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

SmallVector<Value *> ForkPatch::bodyArguments(Value *Thread) {
  auto *Zero =
      new GlobalVariable(*Fork.getModule(), B.getInt32Ty(),
                         /*isConstant=*/true, GlobalValue::PrivateLinkage,
                         B.getInt32(0), "pydevmap.first");
  SmallVector<Value *> Arguments = {Thread ? Thread : Zero, Zero};
  append_range(Arguments, drop_begin(Fork.args(), ForkBodyOperand + 1));
  return Arguments;
}

Value *ForkPatch::runSerialCopy(bool IsShort, bool ServesFalseClauses) {
  // Constants would let the compiler fold a * b + c, which rounds otherwise.
  bool HidesConstants = IsHosted && Facts.UsesFloats;
  Function *&Made = Copies[IsShort && Facts.Reach.TakesLock];
  bool IsNew = !Made;
  Function &Copy =
      *(Made = IsNew ? &makeSerialCopy(*K.Entry, HidesConstants) : Made);
  // Otherwise a store of an integer may change a loop's bound.
  for (unsigned Parameter : Facts.Unaliased)
    Copy.addParamAttr(Parameter, Attribute::NoAlias);
  if (IsShort && IsNew)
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
  if (ServesFalseClauses && Facts.Resizes && !HidesConstants &&
      Facts.Reach.Links.empty())
    bypassFalseClauses(K, Copy);
  return B.getTrue();
}

void ForkPatch::callBody(Value *Thread) {
  callWithoutInlining(B, *K.Entry, K.Entry, bodyArguments(Thread));
}

Value *ForkPatch::addVariable(Type *Kind) {
  AllocaInst *Made = IRBuilder<>(&Fork.getFunction()->getEntryBlock().front())
                         .CreateAlloca(Kind);
  Made->setAlignment(std::max(Made->getAlign(), Align(8)));
  return Made;
}

std::pair<Value *, Value *> ForkPatch::packCaptures() {
  SmallVector<Value *> Captured(drop_begin(Fork.args(), ForkBodyOperand + 1));
  StructType *Layout = StructType::get(
      B.getContext(),
      SmallVector<Type *>(map_range(Captured, std::mem_fn(&Value::getType))));
  Value *Captures = addVariable(Layout);
  for (auto [N, Capture] : enumerate(Captured))
    B.CreateStore(Capture, B.CreateStructGEP(Layout, Captures, N));
  return {&makeUnpacker(*K.Entry, *Layout), Captures};
}

Value *ForkPatch::numThreadsClause() {
  Value *Clause = B.getInt32(0);
  for (CallBase *Push : K.Clauses)
    if (kmpCall(*Push) == Kmp::PushThreads)
      Clause = Push->getArgOperand(PushedValue);
  if (Value *Condition = conditionOf(Fork))
    Clause =
        B.CreateSelect(B.CreateIsNotNull(Condition), Clause, B.getInt32(1));
  return Clause;
}

bool ForkPatch::bindsThreads() const {
  return any_of(K.Clauses, [](const CallBase *Push) {
    return kmpCall(*Push) == Kmp::PushBinding;
  });
}

void ForkPatch::moveClausesToFork() {
  for (CallBase *Push : K.Clauses) {
    if (IsHosted)
      Push->setArgOperand(PushedThread,
                          callRuntime(B, "thread_number", {Location}));
    Push->moveBefore(*Fork.getParent(), Fork.getIterator());
  }
}

/// Clang's marks can make a dynamic loop with a private array go wrong, but
/// only in long chunks. A smaller team must not bring that out. In their place,
/// this says that the runtime keeps no pointer to a loop's bounds. Otherwise
/// stores of integers may change them, and the loop is not vectorised.
void ForkPatch::prepareForSmallerTeam() {
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(K.Entry);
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

} // namespace pydevmap
