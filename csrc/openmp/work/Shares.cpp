//===- Shares.cpp - How a region's one loop shares out its work -----------===//

#include "openmp/work/Shares.h"

#include "ir/Markers.h"
#include "ir/schedules.h"
#include "llvm/IR/IntrinsicInst.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

constexpr unsigned MaxDepth = 8;

/// How many times V holds Counter, or nothing if it is no multiple of it plus
/// something else. The counters of inner loops stand for their first values.
std::optional<int64_t> slopeOf(const Value *V, const SharedLoop &Shared,
                               const LoopInfo &Loops, unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(V);
  if (V == Shared.Counter || !I || !Shared.Loop->contains(I))
    return V == Shared.Counter;
  if (Depth > MaxDepth)
    return std::nullopt;
  auto Of = [&](const Value *Part) {
    return slopeOf(Part, Shared, Loops, Depth + 1);
  };
  if (auto *Phi = dyn_cast<PHINode>(I);
      Phi && Loops.isLoopHeader(I->getParent()))
    if (const BasicBlock *Before =
            Loops.getLoopFor(I->getParent())->getLoopPredecessor())
      return Of(Phi->getIncomingValueForBlock(Before));
  if (isa<CastInst, FreezeInst>(I))
    return Of(I->getOperand(0));
  if (auto *Load = dyn_cast<LoadInst>(I))
    return Shared.Loop->isLoopInvariant(Load->getPointerOperand())
               ? std::optional<int64_t>(0)
               : std::nullopt;
  if (!isa<BinaryOperator, ICmpInst>(I))
    return std::nullopt;
  std::optional<int64_t> Left = Of(I->getOperand(0)),
                         Right = Left ? Of(I->getOperand(1)) : std::nullopt;
  if (!Right || (!*Left && !*Right))
    return Right;
  if (I->getOpcode() == Instruction::Add)
    return *Left + *Right;
  if (I->getOpcode() == Instruction::Sub || isa<ICmpInst>(I))
    return *Left - *Right;
  const APInt *Factor;
  if (!match(I->getOperand(1), m_APInt(Factor)) ||
      Factor->getSignificantBits() > 6)
    return std::nullopt;
  return I->getOpcode() == Instruction::Mul
             ? std::optional(*Left * Factor->getSExtValue())
             : std::nullopt;
}

/// Whether it matters to I which pieces have run before its own.
bool showsOrder(const Instruction &I, const RegionBody &Body) {
  Effect Does = Body.effectOf(I);
  if (Does == Effect::Barrier)
    return any_of(instructions(Body.F), [&](const Instruction &Later) {
      return (Later.mayWriteToMemory() || &Later == Body.Shared[0].Marker) &&
             !isKmpCall(Later) && !Later.isLifetimeStartOrEnd() &&
             isPotentiallyReachable(&I, &Later, nullptr, &Body.Tree);
    });
  return (Does == Effect::Elects && isKmpCall(I)) || Does == Effect::Orders ||
         Does == Effect::Acquires || Does == Effect::Acts ||
         (I.isAtomic() &&
          (!I.use_empty() || !isa<AtomicRMWInst>(I) ||
           !I.getType()->isIntegerTy() ||
           cast<AtomicRMWInst>(I).getOperation() == AtomicRMWInst::Xchg));
}

void readInnerLoops(const RegionBody &Body, const SharedLoop &Shared,
                    LoopShares &Found) {
  auto Nest = Shared.Loop->getLoopsInPreorder();
  for (const Loop *Inner : drop_begin(Nest)) {
    const BasicBlock *Latch = Inner->getParentLoop()->getLoopLatch();
    Found.RestsOnData |=
        !Latch || !Body.Tree.dominates(Inner->getHeader(), Latch);
    SmallVector<BasicBlock *> Exiting;
    Inner->getExitingBlocks(Exiting);
    for (const BasicBlock *Block : Exiting) {
      auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
      std::optional<int64_t> Slope =
          Branch ? slopeOf(Branch->getCondition(), Shared, Body.Loops)
                 : std::nullopt;
      Found.IsUnequal |= Slope.value_or(0) != 0;
      Found.RestsOnData |= !Slope;
    }
  }
}

} // namespace

LoopShares findShares(const RegionBody &Body) {
  if (Body.Shared.size() != 1 || Body.Shared[0].Loop->getParentLoop())
    return {};
  const SharedLoop &Only = Body.Shared[0];
  auto Has = [&](Schedule Kind) {
    return match(Only.Marker->getArgOperand(MarkerSchedule),
                 m_SpecificInt(Kind));
  };
  bool Waits = any_of(instructions(Body.F), [&](const Instruction &I) {
    return showsOrder(I, Body);
  });
  LoopShares Found{!Waits && (Has(StaticBlocks) || Has(Dynamic)), Has(Dynamic)};
  if (Has(StaticBlocks))
    readInnerLoops(Body, Only, Found);
  return Found;
}

} // namespace pydevmap
