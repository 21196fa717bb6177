//===- ForkText.cpp - A value that is known at the fork, as C -------------===//

#include "dialects/openmp/ForkText.h"
#include "dialects/openmp/ForkValues.h"
#include "dialects/openmp/SourceNames.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

/// Shared terms are written out each time, so the text can grow exponentially.
constexpr unsigned MaxTerms = 600;

class Printer {
public:
  explicit Printer(const Kernel &K) : Names(K) {}

  /// With InSource, bounds are spelled out instead of numbered.
  std::string print(Value *V, bool InSource);

  json::Array Bounds;
  bool Failed = false;
  /// The text may round or wrap otherwise than the code does.
  bool IsApproximate = false;

private:
  std::string bound(Value *V, bool InSource);
  std::string compare(ICmpInst &Test, bool InSource);
  std::string arithmetic(Instruction &I, bool InSource);

  SourceNames Names;
  DenseMap<Value *, unsigned> Numbers;
  unsigned Terms = 0;
  bool IsNameless = false;
};

std::string Printer::bound(Value *V, bool InSource) {
  if (auto Known = Numbers.find(V); !InSource && Known != Numbers.end())
    return "b" + utostr(Known->second);
  bool Before = std::exchange(IsNameless, false);
  std::string Text = Names.textOf(V);
  IsNameless = Text.empty();
  if (auto *Load = dyn_cast<LoadInst>(V); Load && !IsNameless)
    if (Value *When = conditionOf(*Load))
      Text = "(" + print(When, true) + " ? " + Text + " : 0)";
  if (InSource) {
    IsNameless |= Before;
    return "(double)" + Text;
  }
  Bounds.push_back(std::exchange(IsNameless, Before) ? json::Value(nullptr)
                                                     : json::fixUTF8(Text));
  return "b" + utostr(Numbers[V] = Bounds.size() - 1);
}

std::string Printer::compare(ICmpInst &Test, bool InSource) {
  StringRef Name = CmpInst::getPredicateName(Test.getPredicate()).take_back(2);
  StringRef Sign = Name == "eq"   ? "=="
                   : Name == "ne" ? "!="
                   : Name == "lt" ? "<"
                   : Name == "le" ? "<="
                   : Name == "gt" ? ">"
                                  : ">=";
  return "(" + print(Test.getOperand(0), InSource) + " " + Sign.str() + " " +
         print(Test.getOperand(1), InSource) + ")";
}

std::string Printer::arithmetic(Instruction &I, bool InSource) {
  auto Operand = [&](unsigned N) { return print(I.getOperand(N), InSource); };
  auto Infix = [&](const char *Sign, const char *Cast = "") {
    std::string Left = Operand(0);
    return "(" + (Cast + Left) + " " + Sign + " " + Cast + Operand(1) + ")";
  };
  bool IsTruth = I.getType()->isIntegerTy(1);
  if (Value * Negated; IsTruth && match(&I, m_Not(m_Value(Negated))))
    return "(!" + print(Negated, InSource) + ")";
  if (I.isBitwiseLogicOp() && I.getOpcode() != Instruction::Xor) {
    bool IsAnd = I.getOpcode() == Instruction::And;
    return IsTruth ? Infix(IsAnd ? "&&" : "||")
                   : Infix(IsAnd ? "&" : "|", "(long long)");
  }
  IsApproximate = true;
  if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I)) {
    std::string Test =
        Infix(ICmpInst::isLT(Extreme->getPredicate()) ? "<" : ">");
    return "(" + Test + " ? " + Operand(0) + " : " + Operand(1) + ")";
  }
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Infix(Call->getIntrinsicID() == Intrinsic::uadd_sat ? "+" : "*");
  const APInt *Constant = nullptr;
  match(I.getOperand(1), m_APInt(Constant));
  if (I.isShift() && Constant && Constant->ult(63))
    return "(" + Operand(0) +
           (I.getOpcode() == Instruction::Shl ? " * " : " / ") +
           utostr(uint64_t(1) << Constant->getZExtValue()) + ".0)";
  switch (I.getOpcode()) {
  case Instruction::Add:
    return Infix("+");
  case Instruction::Sub:
    return Infix("-");
  case Instruction::Mul:
    return Infix("*");
  case Instruction::SDiv:
  case Instruction::UDiv:
    if (Constant)
      return "(" + Operand(0) + " / " + toString(*Constant, 10, true) + ".0)";
    return "(" + Infix("/").insert(0, Operand(1) + " != 0 ? ") + " : 0.0)";
  case Instruction::SRem:
  case Instruction::URem:
    if (Constant && Constant->isStrictlyPositive())
      return Infix("%", "(long long)");
  }
  Failed = true;
  return "0";
}

std::string Printer::print(Value *V, bool InSource) {
  Failed |= ++Terms > MaxTerms;
  if (Failed)
    return "0";
  if (auto *Number = dyn_cast<ConstantInt>(V)) {
    bool Signed = Number->getBitWidth() > 1;
    IsApproximate |= Signed && Number->isNegative();
    std::string Digits =
        toString(Number->getValue(), 10, Signed) +
        (Number->getValue().getSignificantBits() > 32 ? ".0" : "");
    return Digits[0] == '-' ? "(" + Digits + ")" : Digits;
  }
  if (isa<ConstantPointerNull>(V))
    return "0";
  auto *I = dyn_cast<Instruction>(V);
  if (!I || isa<LoadInst>(I))
    return bound(V, InSource);
  if (isa<CastInst, FreezeInst>(I)) {
    IsApproximate |= isa<TruncInst>(I) && !I->getType()->isIntegerTy(1) &&
                     !isa<Argument>(I->getOperand(0));
    return print(I->getOperand(0), InSource);
  }
  if (auto *Test = dyn_cast<ICmpInst>(I))
    return compare(*Test, InSource);
  if (isa<SelectInst>(I)) {
    std::string Test = print(I->getOperand(0), InSource),
                Then = print(I->getOperand(1), InSource);
    return "(" + Test + " ? " + Then + " : " +
           print(I->getOperand(2), InSource) + ")";
  }
  if (auto *Address = dyn_cast<GEPOperator>(I)) {
    const DataLayout &Layout = I->getModule()->getDataLayout();
    std::string Text = "(" + print(Address->getPointerOperand(), InSource);
    Failed |= Address->getNumIndices() != 1;
    IsApproximate = true;
    return Text + " + " + print(Address->getOperand(1), InSource) + " * " +
           utostr(Layout.getTypeAllocSize(Address->getSourceElementType())
                      .getKnownMinValue()) +
           ")";
  }
  return arithmetic(*I, InSource);
}

} // namespace

json::Value describeAtFork(Value *V, const Kernel &K) {
  if (!V)
    return nullptr;
  if (auto *Number = dyn_cast<ConstantInt>(V))
    return json::Object{{"formula", utostr(Number->getLimitedValue(INT64_MAX))},
                        {"bounds", json::Array()}};
  Printer Text(K);
  std::string Formula = Text.print(V, /*InSource=*/false);
  // One bound with no name stands for what cannot be written. An estimate may
  // be approximate, but not a condition.
  if (Text.Failed || (Text.IsApproximate && V->getType()->isIntegerTy(1)))
    return json::Object{{"formula", "b0"}, {"bounds", json::Array{nullptr}}};
  return json::Object{{"formula", Formula}, {"bounds", std::move(Text.Bounds)}};
}

} // namespace pydevmap
