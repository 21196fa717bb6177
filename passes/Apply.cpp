//===- Apply.cpp - Set a region's thread count at its fork ----------------===//
//
//   pydevmap-cc -fopenmp -fdevmap=apply -fdevmap-model=pulp-8c4f -c a.c
//
// Each fork gains a call to this function, where 0 means "leave the count":
//
//   void pydevmap.limit_threads(ident_t *location, int count) {
//     if (count && !switched_off() && count < omp_get_max_threads())
//       __kmpc_push_num_threads(location, __kmpc_global_thread_num(location),
//       count);
//   }
//
//===----------------------------------------------------------------------===//

#include "Apply.h"
#include "dialects/openmp/TripCount.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {
namespace {

enum SwitchState { Unread, On, Off };

/// Builds code that continues only while conditions hold, and else returns.
class GuardedBuilder : public IRBuilder<> {
public:
  explicit GuardedBuilder(Function &F)
      : IRBuilder(BasicBlock::Create(F.getContext(), "", &F)),
        M(*F.getParent()),
        Done(BasicBlock::Create(F.getContext(), "done", &F)) {
    IRBuilder<>(Done).CreateRetVoid();
  }

  void require(Value *Condition) {
    BasicBlock *Next =
        BasicBlock::Create(getContext(), "", Done->getParent(), Done);
    CreateCondBr(Condition, Next, Done);
    SetInsertPoint(Next);
  }

  void requireState(GlobalVariable &State, SwitchState Expected) {
    LoadInst *Current = CreateLoad(getInt32Ty(), &State);
    Current->setAtomic(AtomicOrdering::Monotonic);
    require(CreateICmpEQ(Current, getInt32(Expected)));
  }

  void finish() { CreateBr(Done); }

  Value *call(StringRef Name, Type *Result, ArrayRef<Value *> Arguments) {
    SmallVector<Type *> Types;
    for (Value *Argument : Arguments)
      Types.push_back(Argument->getType());
    return CreateCall(
        M.getOrInsertFunction(Name, FunctionType::get(Result, Types, false)),
        Arguments);
  }

private:
  Module &M;
  BasicBlock *Done;
};

Function &newFunction(Module &M, StringRef Name, ArrayRef<Type *> Parameters) {
  Function *F = Function::createWithDefaultAttr(
      FunctionType::get(Type::getVoidTy(M.getContext()), Parameters, false),
      GlobalValue::InternalLinkage, M.getDataLayout().getProgramAddressSpace(),
      Name, &M);
  F->setDoesNotThrow();
  return *F;
}

/// Emits a function that sets State from PYDEVMAP, unless it is already set.
Function &emitSwitchReader(Module &M, GlobalVariable &State) {
  Function &F = newFunction(M, "pydevmap.read_switch", {});
  GuardedBuilder B(F);
  B.requireState(State, Unread);
  Value *Setting =
      B.call("getenv", B.getPtrTy(), {B.CreateGlobalString("PYDEVMAP")});
  Setting = B.CreateSelect(B.CreateIsNull(Setting), B.CreateGlobalString(""),
                           Setting);
  Value *Order = B.call("strcasecmp", B.getInt32Ty(),
                        {Setting, B.CreateGlobalString("off")});
  B.CreateStore(
       B.CreateSelect(B.CreateIsNull(Order), B.getInt32(Off), B.getInt32(On)),
       &State)
      ->setAtomic(AtomicOrdering::Monotonic);
  B.finish();
  return F;
}

void requireSwitchedOn(Module &M, GuardedBuilder &B) {
  auto *State = new GlobalVariable(M, B.getInt32Ty(), /*isConstant=*/false,
                                   GlobalValue::InternalLinkage,
                                   B.getInt32(Unread), "pydevmap.switch");
  B.CreateCall(&emitSwitchReader(M, *State));
  B.requireState(*State, On);
}

Function &limiter(CallBase &Fork) {
  constexpr StringLiteral Name = "pydevmap.limit_threads";
  Module &M = *Fork.getModule();
  if (Function *Existing = M.getFunction(Name))
    return *Existing;
  Type *Int = Type::getInt32Ty(M.getContext());
  Function &F = newFunction(M, Name, {Fork.getArgOperand(0)->getType(), Int});
  Value *Location = F.getArg(0), *Count = F.getArg(1);
  GuardedBuilder B(F);
  B.require(B.CreateIsNotNull(Count));
  // Bare metal has no environment.
  if (Triple(M.getTargetTriple()).getOS() != Triple::UnknownOS)
    requireSwitchedOn(M, B);
  B.require(B.CreateICmpSLT(Count, B.call("omp_get_max_threads", Int, {})));
  Value *Thread = B.call("__kmpc_global_thread_num", Int, {Location});
  B.call("__kmpc_push_num_threads", B.getVoidTy(), {Location, Thread, Count});
  B.finish();

  // The code must be made for the same processor as its callers.
  for (Function *Made : {&F, M.getFunction("pydevmap.read_switch")})
    for (StringRef Key : {"target-cpu", "target-features"})
      if (Made && Fork.getFunction()->hasFnAttribute(Key))
        Made->addFnAttr(Fork.getFunction()->getFnAttribute(Key));
  return F;
}

int32_t countOf(StringRef Choice) {
  int32_t Count;
  return to_integer(Choice, Count, 10) && Count > 0 ? Count : 0;
}

Value *emitRule(IRBuilder<> &B, ArrayRef<Step> Rule, Value *Iterations) {
  Value *Count = B.getInt32(0);
  for (const Step &S : reverse(Rule)) {
    Value *Chosen = B.getInt32(S.Abstained ? 0 : countOf(S.Choice));
    auto Bound = S.Bounds.find("iterations");
    Count = Bound == S.Bounds.end()
                ? Chosen
                : B.CreateSelect(
                      B.CreateICmpULE(Iterations, B.getInt64(Bound->second)),
                      Chosen, Count);
  }
  return Count;
}

} // namespace

void applyThreadCount(Decision &D, const KernelReader &Reader) {
  const Kernel &Region = *D.About;
  Verdict &Answer = D.Answer;
  if (Region.Question != Kind::Threads || Answer.Abstained)
    return;
  if (!Answer.Choice && !isTripCountKnownAtFork(Region, Reader)) {
    Answer.Abstained = "the count depends on the number of iterations, which "
                       "is not known at the fork";
    return;
  }
  for (CallBase *Fork : Region.Forks) {
    IRBuilder<> B(Fork);
    Value *Count =
        Answer.Choice
            ? B.getInt32(countOf(*Answer.Choice))
            : emitRule(B, Answer.Rule, emitTripCount(Region, Reader, *Fork));
    B.CreateCall(&limiter(*Fork), {Fork->getArgOperand(0), Count});
  }
  D.Applied = true;
}

} // namespace pydevmap
