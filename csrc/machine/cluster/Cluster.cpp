//===- Cluster.cpp - The demand on a PULP cluster -------------------------===//
//
// Its cores run in order and have no vectors, so cycles are counted as for the
// cluster_* features. They are also 32 bits wide: a 64-bit formula at the fork
// would cost more than a small region can gain.
//
//===----------------------------------------------------------------------===//

#include "ir/features/ClusterCycles.h"
#include "machine/Machine.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace pydevmap {
namespace {

class InOrderCosts final : public OperationCosts {
public:
  explicit InOrderCosts(ConstantTrips TripsOf) : TripsOf(TripsOf) {}
  double of(const Instruction &I, const Loop *L) override;
  double iteration(const Loop &L, double Cycles) override;

private:
  enum Follows { Nothing, Counter, Data };
  Follows follows(const Value *V, const Loop *L, unsigned Depth = 0);

  ConstantTrips TripsOf;
  DenseMap<std::pair<const Value *, const Loop *>, Follows> Known;
};

InOrderCosts::Follows InOrderCosts::follows(const Value *V, const Loop *L,
                                            unsigned Depth) {
  constexpr unsigned MaxDepth = 32;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !L || !L->contains(I))
    return Nothing;
  if (auto Found = Known.find({V, L}); Found != Known.end())
    return Found->second;
  if (Depth > MaxDepth)
    return Data;
  Follows Most = Known[{V, L}] = isa<PHINode>(I) ? Counter : Nothing;
  for (const Value *Operand : I->operands())
    Most = std::max(Most, follows(Operand, L, Depth + 1));
  if (I->mayHaveSideEffects() || (Most && I->mayReadFromMemory()))
    Most = Data;
  return Known[{V, L}] = Most;
}

double InOrderCosts::of(const Instruction &I, const Loop *L) {
  Follows Of = follows(&I, L);
  if (L && !Of && !I.isTerminator())
    return 0;
  Operation Class = classifyOptimised(I, I.getNumOperands() == 2 &&
                                             !follows(I.getOperand(1), L));
  double Library = libraryCycles(I);
  bool Leaves = L && L->isLoopExiting(I.getParent());
  return laneCount(I) *
         (Library ? Library
                  : clusterCycles(I, Class, {Of == Data, false, Leaves}));
}

double InOrderCosts::iteration(const Loop &L, double Cycles) {
  double Body = std::max(Cycles - LoopControlCycles, 1.0);
  uint64_t Trips = TripsOf(L);
  // In an unrolled loop, loads use fixed offsets, so no pointer is advanced.
  constexpr double UnrolledShare = 0.75;
  return Trips && L.isInnermost() && L.getParentLoop() &&
                 Trips * Body * UnrolledShare <= UnrolledSize
             ? Body * UnrolledShare
             : Cycles;
}

/// Computes a size in 32-bit integers and floats, exactly where floats hold it.
class Narrower {
public:
  explicit Narrower(Instruction &Fork) : B(&Fork) {
    FastMathFlags Loose;
    Loose.setAllowReassoc();
    Loose.setAllowContract();
    Loose.setNoSignedZeros();
    B.setFastMathFlags(Loose);
  }

  Value *run(Value *Size) {
    if (!maySaturate(Size))
      return B.CreateZExt(word(Size), B.getInt64Ty());
    Value *Most = ConstantFP::get(B.getFloatTy(), 0x1p31);
    return B.CreateZExt(
        B.CreateFPToUI(B.CreateMinNum(real(Size), Most), B.getInt32Ty()),
        B.getInt64Ty());
  }

private:
  static Intrinsic::ID intrinsicOf(Value *V) {
    auto *Call = dyn_cast<IntrinsicInst>(V);
    return Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic;
  }

  /// Trip counts fit in a word; only their products and sums may not.
  bool maySaturate(Value *V) {
    if (is_contained({Intrinsic::uadd_sat, Intrinsic::umul_fix_sat},
                     intrinsicOf(V)))
      return true;
    if (!isa<BinaryOperator, SelectInst, FreezeInst>(V) ||
        !V->getType()->isIntegerTy(64))
      return false;
    if (!Saturates.count(V)) {
      bool Any = any_of(cast<User>(V)->operands(),
                        [&](Value *Operand) { return maySaturate(Operand); });
      Saturates[V] = Any;
    }
    return Saturates[V];
  }

  Value *real(Value *V) {
    if (!Reals.count(V)) {
      Value *Made = deriveReal(V);
      Reals[V] = Made;
    }
    return Reals[V];
  }

  Value *word(Value *V) {
    if (!Words.count(V)) {
      Value *Made = deriveWord(V);
      Words[V] = Made;
    }
    return Words[V];
  }

  Value *deriveReal(Value *V) {
    if (!maySaturate(V))
      return B.CreateUIToFP(isa<Constant>(V) ? V : word(V), B.getFloatTy());
    auto *I = cast<Instruction>(V);
    auto Operand = [&](unsigned N) { return real(I->getOperand(N)); };
    if (Intrinsic::ID Which = intrinsicOf(V)) {
      Value *X = Operand(0), *Y = Operand(1);
      return Which == Intrinsic::uadd_sat ? B.CreateFAdd(X, Y)
                                          : B.CreateFMul(X, Y);
    }
    Value *X, *Y;
    uint64_t Number;
    if (match(V, m_UDiv(m_Value(X), m_Value(Y)))) {
      // Look through the test that keeps a divisor from being 0.
      match(Y, m_Select(m_Value(), m_One(), m_Freeze(m_Value(Y))));
      Value *Dividend = real(X);
      return match(Y, m_ConstantInt(Number))
                 ? B.CreateFMul(Dividend,
                                ConstantFP::get(B.getFloatTy(), 1.0 / Number))
                 : B.CreateFDiv(Dividend, real(Y));
    }
    if (match(V, m_LShr(m_Value(X), m_ConstantInt(Number))))
      return B.CreateFMul(
          real(X), ConstantFP::get(B.getFloatTy(), std::exp2(-1.0 * Number)));
    if (match(V, m_UMax(m_Value(X), m_Value(Y)))) {
      X = real(X);
      return B.CreateMaxNum(X, real(Y));
    }
    return isa<FreezeInst>(V) ? Operand(0) : B.CreateUIToFP(V, B.getFloatTy());
  }

  Value *condition(Value *V) {
    auto *Test = dyn_cast<ICmpInst>(V);
    // Only a signed test for more than a small constant: see atLeast.
    if (!Test || !Test->getOperand(0)->getType()->isIntegerTy(64) ||
        Test->getPredicate() != ICmpInst::ICMP_SGT ||
        !match(Test->getOperand(1), m_CombineOr(m_Zero(), m_One())) ||
        !match(Test->getOperand(0), m_BinOp()))
      return V;
    Value *Tested = word(Test->getOperand(0));
    return B.CreateICmpSGT(Tested, word(Test->getOperand(1)));
  }

  Value *deriveWord(Value *V) {
    auto *I = dyn_cast<Instruction>(V);
    auto Operand = [&](unsigned N) { return word(I->getOperand(N)); };
    switch (I ? I->getOpcode() : 0) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul: {
      Value *X = Operand(0);
      return B.CreateBinOp(cast<BinaryOperator>(I)->getOpcode(), X, Operand(1));
    }
    case Instruction::UDiv: {
      Value *X = B.CreateFreeze(Operand(0)), *Y = B.CreateFreeze(Operand(1));
      return B.CreateUDiv(
          X, B.CreateBinaryIntrinsic(Intrinsic::umax, Y, B.getInt32(1)));
    }
    case Instruction::Select: {
      Value *If = condition(I->getOperand(0)), *Then = Operand(1);
      return B.CreateSelect(If, Then, Operand(2));
    }
    case Instruction::Freeze:
      return B.CreateFreeze(Operand(0));
    default:
      return B.CreateTrunc(V, B.getInt32Ty());
    }
  }

  IRBuilder<> B;
  DenseMap<Value *, bool> Saturates;
  DenseMap<Value *, Value *> Reals, Words;
};

struct Cluster final : Machine {
  Cluster() {
    DefaultModel = "pulp-8c4f";
    IsHosted = WeighsHandOvers = false;
    IsCluster = true;
    BytesAnOperation = 1;
  }

  std::unique_ptr<OperationCosts> costs(ConstantTrips Trips,
                                        Counters &) const override {
    return std::make_unique<InOrderCosts>(Trips);
  }

  Value *cheapen(Value *Size, Instruction &Fork) const override {
    const Function &Caller = *Fork.getFunction();
    // A function that reads the exception flags must not find ours.
    bool MayUseFloats =
        !lacksFpu(Caller) && !Caller.hasFnAttribute(Attribute::StrictFP);
    return isa<Constant>(Size) || !MayUseFloats ? Size
                                                : Narrower(Fork).run(Size);
  }

  bool lacksFpu(const Function &F) const override {
    return none_of(
        split(F.getFnAttribute("target-features").getValueAsString(), ','),
        [](StringRef Each) { return Each == "+zfinx" || Each == "+f"; });
  }
};

} // namespace

const Machine &clusterMachine() {
  static const Cluster Instance;
  return Instance;
}

} // namespace pydevmap
