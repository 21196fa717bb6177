//===- Reductions.cpp - Operations that may be split among threads --------===//

#include "safety/Reductions.h"
#include "ir/Operation.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

const Value *withoutWidening(const Value *V) {
  while (isa<SExtInst, ZExtInst, FPExtInst, BitCastInst>(V))
    V = cast<User>(V)->getOperand(0);
  return V;
}

/// Also looks through the conversions between bool and other types.
const Value *withoutCasts(const Value *V) {
  while (
      isTruthTest(V) ||
      isa<SExtInst, ZExtInst, TruncInst, FPExtInst, FPTruncInst, BitCastInst>(
          V))
    V = cast<User>(V)->getOperand(0);
  return V;
}

/// Whether the casts that lead to V drop bits which a variable of type T keeps.
bool narrows(const Value *V, const Type *T) {
  for (; isa<CastInst>(V); V = cast<User>(V)->getOperand(0))
    if (unsigned Bits = V->getType()->getScalarSizeInBits();
        isa<TruncInst>(V) && Bits > 1 && Bits < T->getScalarSizeInBits())
      return true;
  return false;
}

Combination extremeOf(const SelectInst &Select) {
  auto *Test = dyn_cast<CmpInst>(Select.getCondition());
  if (!Test)
    return {};
  const Value *A = Select.getTrueValue(), *B = Select.getFalseValue();
  auto Compares = [&](const Value *Left, const Value *Right) {
    return areAlike(withoutWidening(Test->getOperand(0)),
                    withoutWidening(Left)) &&
           areAlike(withoutWidening(Test->getOperand(1)),
                    withoutWidening(Right));
  };
  CmpInst::Predicate Holds = Test->getPredicate();
  if (Compares(B, A))
    Holds = Test->getSwappedPredicate();
  else if (!Compares(A, B))
    return {};
  StringRef Name = CmpInst::getPredicateName(Holds).drop_front();
  if (!Name.starts_with("l") && !Name.starts_with("g"))
    return {};
  bool Unsigned =
      CmpInst::isUnsigned(Holds) || isa<ZExtInst>(Test->getOperand(0));
  return {Name[0] == 'l' ? (Unsigned ? UnsignedLeast : Least)
                         : (Unsigned ? UnsignedGreatest : Greatest),
          {A, B},
          {}};
}

Operators operatorNamed(StringRef Name) {
  return StringSwitch<Operators>(Name)
      .Case("add", Sum)
      .Case("fadd", Sum)
      .Case("sub", Sum)
      .Case("fsub", Sum)
      .Case("mul", Product)
      .Case("fmul", Product)
      .Case("xor", Parity)
      .Case("and", BitAnd)
      .Case("or", BitOr | AnyTrue)
      .Case("min", Least)
      .Case("smin", Least)
      .Case("fmin", Least)
      .Case("minnum", Least)
      .Case("max", Greatest)
      .Case("smax", Greatest)
      .Case("fmax", Greatest)
      .Case("maxnum", Greatest)
      .Case("umin", UnsignedLeast)
      .Case("umax", UnsignedGreatest)
      .Default(0);
}

} // namespace

bool isTruthTest(const Value *V) {
  auto *Test = dyn_cast<CmpInst>(V);
  return Test &&
         is_contained({CmpInst::ICMP_NE, CmpInst::FCMP_UNE},
                      Test->getPredicate()) &&
         match(Test->getOperand(1), m_CombineOr(m_Zero(), m_AnyZeroFP()));
}

bool areAlike(const Value *A, const Value *B, unsigned Depth) {
  constexpr unsigned MaxDepth = 8;
  if (A == B)
    return true;
  auto *X = dyn_cast<Instruction>(A), *Y = dyn_cast<Instruction>(B);
  if (!X || !Y || Depth > MaxDepth || !X->isSameOperationAs(Y) ||
      X->mayHaveSideEffects() || isa<PHINode, AllocaInst>(X))
    return false;
  return all_of(zip(X->operands(), Y->operands()), [&](auto Pair) {
    return areAlike(std::get<0>(Pair), std::get<1>(Pair), Depth + 1);
  });
}

Combination combinationOf(const Instruction &I) {
  if (const Value * A, *B; match(&I, m_LogicalAnd(m_Value(A), m_Value(B))))
    return {AllTrue | BitAnd, {A, B}, {}};
  if (const Value * A, *B; match(&I, m_LogicalOr(m_Value(A), m_Value(B))))
    return {AnyTrue | BitOr, {A, B}, {}};
  if (auto *Select = dyn_cast<SelectInst>(&I))
    return extremeOf(*Select);
  StringRef Name =
      I.isBinaryOp() ? I.getOpcodeName() : builtinName(calleeName(I));
  if ((Name == "fmuladd" || Name == "fma") && I.getNumOperands() > 3)
    return {Sum, {I.getOperand(2)}, {I.getOperand(0), I.getOperand(1)}};
  Operators By = operatorNamed(Name);
  if (!By || (!I.isBinaryOp() && (I.getNumOperands() != 3 ||
                                  calleeName(I).starts_with("llvm.vector"))))
    return {};
  if (Name.ends_with("sub"))
    return {By, {I.getOperand(0)}, {I.getOperand(1)}};
  return {By, {I.getOperand(0), I.getOperand(1)}, {}};
}

Operators neutralFor(const Value *V) {
  if (match(V, m_CombineOr(m_Zero(), m_AnyZeroFP())))
    return Idempotent | Sum | Parity | Product;
  return match(V, m_CombineOr(m_One(), m_FPOne())) ? Idempotent | Product
                                                   : Idempotent;
}

Update updateBy(const Instruction &Write) {
  if (auto *Atomic = dyn_cast<AtomicRMWInst>(&Write))
    return {
        operatorNamed(AtomicRMWInst::getOperationName(Atomic->getOperation())),
        nullptr,
        {Atomic->getValOperand()},
        Atomic->getType()->getScalarSizeInBits()};
  auto *Store = dyn_cast<StoreInst>(&Write);
  auto *New =
      Store ? dyn_cast<Instruction>(withoutCasts(Store->getValueOperand()))
            : nullptr;
  if (!New ||
      narrows(Store->getValueOperand(), Store->getValueOperand()->getType()))
    return {};
  Combination Made = combinationOf(*New);
  // A truth value in between is a reduction only of truth values.
  for (const Value *V = Store->getValueOperand(); V != New;
       V = cast<User>(V)->getOperand(0))
    if (isa<CmpInst>(V))
      Made.By &= BitAnd | BitOr | AnyTrue | AllTrue;
  for (const Value *&Accumulator : Made.Accumulators) {
    auto *Old = dyn_cast<LoadInst>(Made.By & (BitAnd | BitOr)
                                       ? withoutCasts(Accumulator)
                                       : withoutWidening(Accumulator));
    if (!Old || narrows(Accumulator, Old->getType()) ||
        Old->getType() != Store->getValueOperand()->getType() ||
        !areAlike(Old->getPointerOperand(), Store->getPointerOperand()))
      continue;
    Made.Accumulators.erase(&Accumulator);
    append_range(Made.Accumulators, Made.Others);
    return {Made.By, Old, Made.Accumulators,
            Old->getType()->getScalarSizeInBits()};
  }
  return {};
}

Operators flagOperators(const PHINode &Flag, const Value *Start) {
  auto *Initial = dyn_cast<ConstantInt>(Start);
  const ConstantInt *Set = nullptr;
  SmallSetVector<const Value *, 8> Sources;
  Sources.insert(&Flag);
  for (const Value *Incoming : Flag.operands())
    if (Incoming != Start)
      Sources.insert(Incoming);
  for (unsigned Next = 1; Initial && Next < Sources.size(); ++Next) {
    const Value *V = Sources[Next];
    if (auto *Phi = dyn_cast<PHINode>(V))
      Sources.insert(Phi->op_begin(), Phi->op_end());
    else if (auto *Select = dyn_cast<SelectInst>(V))
      Sources.insert(Select->op_begin() + 1, Select->op_end());
    else if (Set || !(Set = dyn_cast<ConstantInt>(V)))
      return 0;
  }
  if (!Set)
    return 0;
  const APInt &From = Initial->getValue(), &To = Set->getValue();
  return (From.isSubsetOf(To) ? BitOr : 0u) |
         (To.isSubsetOf(From) ? BitAnd : 0u) |
         (To.isZero() ? AllTrue : AnyTrue) | (To.slt(From) ? Least : Greatest) |
         (To.ult(From) ? UnsignedLeast : UnsignedGreatest);
}

} // namespace pydevmap
