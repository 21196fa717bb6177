//===- Variables.cpp - Variables that are set only once -------------------===//

#include "ir/analysis/Variables.h"

#include "ir/Dialect.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxFoldDepth = 8;
/// Without this limit, a variable that n regions share would take n^2 steps.
constexpr unsigned MaxUses = 2048;

/// The parameter that receives an argument, through a call or a fork.
Argument *receiver(CallBase &Call, unsigned Operand) {
  for (const Dialect *Language : dialects())
    if (Argument *Parameter = Language->parameterFor(Call, Operand))
      return Parameter;
  return parameterOf(Call.getCalledFunction(), Operand);
}

/// Collects the values stored to Variable. False if it might get others.
bool searchStores(Value &Variable, SmallVectorImpl<Value *> &Stored) {
  SmallVector<Value *> Aliases = {&Variable};
  SmallPtrSet<Value *, 8> Seen;
  unsigned Uses = 0;
  while (!Aliases.empty()) {
    Value *Alias = Aliases.pop_back_val();
    if (!Seen.insert(Alias).second)
      continue;
    for (Use &U : Alias->uses()) {
      auto *I = dyn_cast<Instruction>(U.getUser());
      if (!I || ++Uses > MaxUses || I->isVolatile())
        return false;
      if (isa<LoadInst>(I) || I->isLifetimeStartOrEnd())
        continue;
      if (auto *Store = dyn_cast<StoreInst>(I)) {
        auto *Slot = dyn_cast<AllocaInst>(Store->getPointerOperand());
        if (Store->getPointerOperand() == &Variable)
          Stored.push_back(Store->getValueOperand());
        else if (Slot && isAllocaPromotable(Slot))
          copy_if(Slot->users(), std::back_inserter(Aliases),
                  IsaPred<LoadInst>);
        else
          return false;
        continue;
      }
      auto *Call = dyn_cast<CallBase>(I);
      Argument *Parameter = Call ? receiver(*Call, U.getOperandNo()) : nullptr;
      if (!Parameter)
        return false;
      Aliases.push_back(Parameter);
    }
  }
  return true;
}

using Searches = DenseMap<Value *, std::optional<SmallVector<Value *, 1>>>;
thread_local std::optional<Searches> Remembered;

bool findStores(Value &Variable, SmallVectorImpl<Value *> &Stored) {
  if (!Remembered)
    return searchStores(Variable, Stored);
  auto [Entry, IsNew] = Remembered->try_emplace(&Variable);
  auto &Found = Entry->second;
  if (IsNew && !searchStores(Variable, Found.emplace()))
    Found.reset();
  // Callers only ask whether there is just one.
  if (Found)
    append_range(Stored, ArrayRef(*Found).take_front(2));
  return Found.has_value();
}

ConstantInt *fold(Value &V, unsigned Depth);

ConstantInt *contents(Value &Variable, unsigned Depth) {
  SmallVector<Value *> Stored;
  if (auto *Global = dyn_cast<GlobalVariable>(&Variable)) {
    if (!Global->hasLocalLinkage() || !Global->getValueType()->isIntegerTy())
      return nullptr;
    Stored.push_back(Global->getInitializer());
  } else if (!isa<AllocaInst>(Variable)) {
    return nullptr;
  }
  if (!findStores(Variable, Stored) || Stored.size() != 1)
    return nullptr;
  return fold(*Stored.front(), Depth);
}

ConstantInt *fold(Value &V, unsigned Depth) {
  auto *I = dyn_cast<Instruction>(&V);
  if (!I || !I->getType()->isIntegerTy() || Depth > MaxFoldDepth)
    return dyn_cast<ConstantInt>(&V);
  if (auto *Load = dyn_cast<LoadInst>(I)) {
    // A firstprivate int is stored into a pointer-wide slot and loaded whole.
    ConstantInt *Held = contents(*Load->getPointerOperand(), Depth + 1);
    if (!Held || (Held->getType() != V.getType() &&
                  Load->getModule()->getDataLayout().isBigEndian()))
      return nullptr;
    return ConstantInt::get(
        V.getContext(),
        Held->getValue().zextOrTrunc(V.getType()->getIntegerBitWidth()));
  }
  if (!I->isBinaryOp() && !I->isCast())
    return nullptr;
  SmallVector<Constant *, 2> Operands;
  for (Value *Operand : I->operands())
    if (!Operands.emplace_back(fold(*Operand, Depth + 1)))
      return nullptr;
  return dyn_cast_or_null<ConstantInt>(
      ConstantFoldInstOperands(I, Operands, I->getModule()->getDataLayout()));
}

} // namespace

RememberCaptures::RememberCaptures() { Remembered.emplace(); }
RememberCaptures::~RememberCaptures() { Remembered.reset(); }

ConstantInt *foldedValue(Value &V) { return fold(V, 0); }

ConstantInt *constantIn(Value &Variable) { return contents(Variable, 0); }

bool isOnlyCaptured(Value &Variable) {
  SmallVector<Value *> Stored;
  return isa<AllocaInst>(Variable) && findStores(Variable, Stored);
}

Argument *parameterOf(Function *Callee, unsigned Number) {
  return Callee && !Callee->isDeclaration() && !mayBeReplaced(*Callee) &&
                 Number < Callee->arg_size()
             ? Callee->getArg(Number)
             : nullptr;
}

} // namespace pydevmap
