//===- Counters.cpp - How values move from one iteration to the next ------===//

#include "ir/analysis/Counters.h"

#include "ir/Operation.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {

using namespace PatternMatch;

static constexpr unsigned MaxDepth = 32;
static constexpr double Page = 4096;

static const TargetLibraryInfoImpl &anyLibrary() {
  static const TargetLibraryInfoImpl Library{Triple()};
  return Library;
}

Counters::Counters(Function &F, DominatorTree &Tree, LoopInfo &Loops)
    : Loops(Loops), Library(anyLibrary()), Assumptions(F),
      Evolution(F, Library, Assumptions, Tree, Loops) {}

std::optional<Counter> Counters::of(const PHINode &Phi) {
  const Loop *L = Loops.getLoopFor(Phi.getParent());
  if (!L || L->getHeader() != Phi.getParent() || !L->getLoopPredecessor() ||
      !Evolution.isSCEVable(Phi.getType()))
    return std::nullopt;
  auto *Series =
      dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(const_cast<PHINode *>(&Phi)));
  Counter Found{Phi.getIncomingValueForBlock(L->getLoopPredecessor()), nullptr,
                false, Series && Series->getLoop() == L && Series->isAffine()};
  if (auto *Step = Found.IsCertain
                       ? dyn_cast<SCEVConstant>(Series->getOperand(1))
                       : nullptr) {
    Found.Step = Step->getValue();
    return Found;
  }
  // The copies keep their loads where the source has them, and ScalarEvolution
  // takes a step that is loaded inside the loop to vary.
  Value *Next =
      L->getLoopLatch()
          ? withoutResizing(Phi.getIncomingValueForBlock(L->getLoopLatch()))
          : Found.Start;
  auto Self = m_ZExtOrSExtOrSelf(m_Specific(&Phi));
  Value *Step;
  Found.Falls = match(Next, m_Sub(Self, m_Value(Step)));
  if (Found.Falls || match(Next, m_c_Add(Self, m_Value(Step))))
    Found.Step = Step;
  auto *Moved = dyn_cast<GEPOperator>(Next);
  if (Found.IsCertain || Found.Step ||
      (Moved && Moved->getPointerOperand() == &Phi))
    return Found;
  return std::nullopt;
}

Counters::Stride Counters::stride(const Value *V, const Loop &L,
                                  unsigned Depth) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !L.contains(I))
    return 0;
  if (Depth > MaxDepth)
    return std::nullopt;
  if (auto [Known, IsNew] = Strides.try_emplace({V, &L}); !IsNew)
    return Known->second;
  Stride Derived = deriveStride(*I, L, Depth + 1);
  return Strides[{V, &L}] = Derived;
}

Counters::Stride Counters::deriveStride(const Instruction &I, const Loop &L,
                                        unsigned Depth) {
  auto Of = [&](const Value *V) { return stride(V, L, Depth); };
  auto Times = [](Stride Moves, const Value *Factor) -> Stride {
    auto *Number = dyn_cast<ConstantInt>(Factor);
    if (!Moves)
      return Moves;
    return *Moves * (Number ? Number->getValue().signedRoundToDouble() : Page);
  };
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    std::optional<Counter> Moves = of(*Phi);
    if (!Moves)
      return std::nullopt;
    if (Phi->getParent() != L.getHeader())
      return Of(Moves->Start);
    if (Moves->Step && Phi->getType()->isPointerTy())
      return 8;
    return Moves->Step ? Times(1, Moves->Step) : Page;
  }
  if (all_of(I.operands(), [&](const Value *V) { return Of(V) == 0; }))
    return 0;
  if (auto *Address = dyn_cast<GetElementPtrInst>(&I)) {
    const DataLayout &Layout = I.getModule()->getDataLayout();
    Stride Sum = Of(Address->getPointerOperand());
    for (auto At = gep_type_begin(Address); At != gep_type_end(Address); ++At) {
      Stride Index = Of(At.getOperand());
      if (!Sum || !Index)
        return std::nullopt;
      *Sum += *Index *
              Layout.getTypeAllocSize(At.getIndexedType()).getKnownMinValue();
    }
    return Sum;
  }
  if (isa<SExtInst, ZExtInst, TruncInst, FreezeInst>(I))
    return Of(I.getOperand(0));
  if (!isa<BinaryOperator>(I))
    return std::nullopt;
  const Value *X = I.getOperand(0), *Y = I.getOperand(1);
  if (!Of(X) || !Of(Y))
    return std::nullopt;
  switch (I.getOpcode()) {
  case Instruction::Mul:
    return Of(X) == 0 ? Times(Of(Y), X) : Times(Of(X), Y);
  case Instruction::Shl:
    if (auto *Bits = dyn_cast<ConstantInt>(Y))
      return std::ldexp(*Of(X), Bits->getLimitedValue(64));
    return Page;
  case Instruction::Sub:
    return *Of(X) - *Of(Y);
  case Instruction::Add:
  case Instruction::Or:
  case Instruction::Xor:
    return *Of(X) + *Of(Y);
  default: // Divisions, remainders and masks, as of a collapsed counter.
    return Of(X);
  }
}

bool isNextOf(const Value *Next, const PHINode &Phi) {
  return match(Next, m_c_Add(m_Specific(&Phi), m_One()));
}

} // namespace pydevmap
