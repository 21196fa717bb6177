//===- ForkFormula.cpp - A value that is known at the fork, as a tree -----===//

#include "openmp/work/ForkFormula.h"

#include "decision/Text.h"
#include "openmp/work/ForkValues.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;
using E = Expression;

/// Shared terms are written out each time, so a tree can grow exponentially.
constexpr unsigned MaxTerms = 600;

class TreeBuilder {
public:
  TreeBuilder(SourceNames &Names, Value *Iterations)
      : Names(Names), Iterations(Iterations) {}

  E build(Value *V) {
    Failed |= ++Terms > MaxTerms;
    if (Failed)
      return {};
    return V == Iterations && !isa<Constant>(V)
               ? E{E::Iterations, 0, {derive(V)}}
               : derive(V);
  }

  Formula Made;
  bool Failed = false;
  /// The tree may round or wrap otherwise than the code does.
  bool IsApproximate = false;

private:
  E derive(Value *V);
  E bound(Value *V);
  E arithmetic(Instruction &I);

  SourceNames &Names;
  Value *Iterations;
  DenseMap<Value *, unsigned> Numbers;
  unsigned Terms = 0;
};

E TreeBuilder::bound(Value *V) {
  auto [Known, IsNew] = Numbers.try_emplace(V, Made.Bounds.size());
  if (!IsNew)
    return {E::Bound, Known->second};
  auto [Name, Cast] = Names.textOf(V);
  std::optional<std::string> Text;
  if (!Name.empty())
    Text = Cast + (Name = asUTF8(Name).getAsString()->str());
  Made.Names.push_back(Text ? std::optional(Name) : std::nullopt);
  if (Value *When = Text && isa<LoadInst>(V) ? conditionOf(*cast<LoadInst>(V))
                                             : nullptr) {
    TreeBuilder Inner(Names, nullptr);
    Inner.Terms = Terms;
    E Condition = Inner.build(When);
    Terms = Inner.Terms;
    Failed |= Inner.Failed;
    IsApproximate |= Inner.IsApproximate;
    std::vector<std::string> Operands;
    for (const std::optional<std::string> &Each : Inner.Made.Bounds)
      Operands.push_back("(double)" + Each.value_or(""));
    Text = "(" + print(Condition, Wording::Record, Operands) + " ? " + *Text +
           " : 0)";
    if (is_contained(Inner.Made.Bounds, std::nullopt))
      Text = Made.Names.back() = std::nullopt;
  }
  Made.Bounds.push_back(Text);
  return {E::Bound, Known->second};
}

E::Operator comparison(CmpInst::Predicate Test) {
  if (ICmpInst::isEquality(Test))
    return Test == ICmpInst::ICMP_EQ ? E::Equal : E::Unequal;
  return ICmpInst::isLT(Test)   ? E::Less
         : ICmpInst::isLE(Test) ? E::AtMost
         : ICmpInst::isGT(Test) ? E::Greater
                                : E::AtLeast;
}

E TreeBuilder::arithmetic(Instruction &I) {
  auto Operand = [&](unsigned N) { return build(I.getOperand(N)); };
  auto Binary = [&](E::Operator Op) {
    return E{Op, 0, {Operand(0), Operand(1)}};
  };
  bool IsTruth = I.getType()->isIntegerTy(1);
  if (auto *Test = dyn_cast<ICmpInst>(&I))
    return Binary(comparison(Test->getPredicate()));
  if (Value * Negated; IsTruth && match(&I, m_Not(m_Value(Negated))))
    return {E::Not, 0, {build(Negated)}};
  if (I.getOpcode() == Instruction::And)
    return Binary(IsTruth ? E::And : E::BitAnd);
  if (I.getOpcode() == Instruction::Or)
    return Binary(IsTruth ? E::Or : E::BitOr);
  IsApproximate = true;
  if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I))
    return {
        E::Select,
        0,
        {Binary(comparison(Extreme->getPredicate())), Operand(0), Operand(1)}};
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Binary(Call->getIntrinsicID() == Intrinsic::uadd_sat ? E::Add
                                                                : E::Multiply);
  if (auto *Address = dyn_cast<GEPOperator>(&I);
      Address && Address->getNumIndices() == 1) {
    int64_t Bytes = I.getModule()
                        ->getDataLayout()
                        .getTypeAllocSize(Address->getSourceElementType())
                        .getKnownMinValue();
    return {E::Add,
            0,
            {Operand(0), {E::Multiply, 0, {Operand(1), {E::Number, Bytes}}}}};
  }
  const APInt *Constant = nullptr;
  match(I.getOperand(I.getNumOperands() > 1), m_APInt(Constant));
  if (I.isShift() && Constant && Constant->ult(63))
    return {I.getOpcode() == Instruction::Shl ? E::Multiply : E::Divide,
            0,
            {Operand(0), {E::Number, int64_t(1) << Constant->getZExtValue()}}};
  switch (I.getOpcode()) {
  case Instruction::Add:
    return Binary(E::Add);
  case Instruction::Sub:
    return Binary(E::Subtract);
  case Instruction::Mul:
    return Binary(E::Multiply);
  case Instruction::SDiv:
  case Instruction::UDiv:
    return Binary(E::Divide);
  case Instruction::SRem:
  case Instruction::URem:
    if (Constant && Constant->isStrictlyPositive())
      return Binary(E::Remainder);
  }
  Failed = true;
  return {};
}

E TreeBuilder::derive(Value *V) {
  if (auto *Number = dyn_cast<ConstantInt>(V)) {
    bool Signed = Number->getBitWidth() > 1;
    IsApproximate |= Signed && Number->isNegative();
    return {E::Number, Signed
                           ? Number->getValue().sextOrTrunc(64).getSExtValue()
                           : Number->isOne()};
  }
  if (isa<ConstantPointerNull>(V))
    return {};
  auto *I = dyn_cast<Instruction>(V);
  if (!I || isa<LoadInst>(I))
    return bound(V);
  if (isa<CastInst, FreezeInst>(I)) {
    IsApproximate |= isa<TruncInst>(I) && !I->getType()->isIntegerTy(1) &&
                     !isa<Argument>(I->getOperand(0));
    return build(I->getOperand(0));
  }
  if (isa<SelectInst>(I))
    return {E::Select,
            0,
            {build(I->getOperand(0)), build(I->getOperand(1)),
             build(I->getOperand(2))}};
  return arithmetic(*I);
}

} // namespace

std::optional<Formula> formulaOf(Value *V, SourceNames &Names,
                                 Value *Iterations) {
  if (!V)
    return std::nullopt;
  if (auto *Number = dyn_cast<ConstantInt>(V))
    return Formula{{E::Number, int64_t(Number->getLimitedValue(INT64_MAX))}};
  TreeBuilder Builder(Names, Iterations);
  Builder.Made.Tree = Builder.build(V);
  // One bound with no name stands for what cannot be written. An estimate may
  // be approximate, but not a condition.
  if (Builder.Failed || (Builder.IsApproximate && V->getType()->isIntegerTy(1)))
    return Formula{{E::Bound, 0}, {std::nullopt}, {std::nullopt}};
  return std::move(Builder.Made);
}

} // namespace pydevmap
