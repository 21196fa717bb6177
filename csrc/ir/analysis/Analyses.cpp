//===- Analyses.cpp - How often a kernel's parts run and what they touch --===//

#include "ir/analysis/Analyses.h"
#include "ir/Operation.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Loops deeper than this have no strides: each level costs one more sample.
constexpr unsigned MaxStrideDepth = 12;
constexpr int64_t MaxCopiedBytes = int64_t(1) << 40;

Space spaceOf(const Value *Object, ArrayRef<Space> ArgumentSpaces) {
  if (auto *Parameter = dyn_cast_or_null<Argument>(Object))
    return ArgumentSpaces[Parameter->getArgNo()];
  auto *Variable = dyn_cast_or_null<GlobalVariable>(Object);
  if (!Variable)
    return isa_and_nonnull<AllocaInst>(Object) ? Space::Private : Space::Global;
  if (Variable->hasInitializer() && isa<UndefValue>(Variable->getInitializer()))
    return Space::Local;
  return Variable->isConstant() ? Space::Constant : Space::Global;
}

/// The type that a load, a store or an atomic moves.
Type *movedType(const Instruction &I) {
  return I.getType()->isVoidTy() ? I.getOperand(0)->getType() : I.getType();
}

} // namespace

Analyses::Analyses(Function &Canonical, Execution RunsAs,
                   ArrayRef<Space> ArgumentSpaces, int64_t Parameter,
                   bool WithAccesses)
    : RunsAs(RunsAs), Parameter(Parameter), Nest(Canonical),
      Nominal(Nest, {Parameter, {}, {}}) {
  SmallVector<const BasicBlock *> Path;
  chooseHeaviestPath(nullptr, Path);
  HeaviestPath.insert(Path.begin(), Path.end());
  if (!WithAccesses)
    return;
  findAccesses(ArgumentSpaces);
  measureStrides();
}

double Analyses::runs(const Loop *L) const {
  // Far beyond any real kernel, and far enough from overflow to be summed.
  constexpr double MaxRuns = 1e24;
  double Runs = 1;
  for (; L; L = L->getParentLoop())
    Runs = std::min(Runs * Nominal.loop(L).Trips, MaxRuns);
  return Runs;
}

double Analyses::hoistedRuns(const Instruction &I) const {
  if (I.isTerminator() || I.isAtomic())
    return runs(Nest.Loops.getLoopFor(I.getParent()));
  return runs(Nest.dependence(&I).Varies);
}

double Analyses::runs(const Instruction &I) const {
  return isOnHeaviestPath(I.getParent()) ? hoistedRuns(I) : 0;
}

/// The longest path through one iteration of L, with each inner loop as a node.
double Analyses::chooseHeaviestPath(const Loop *L,
                                    SmallVectorImpl<const BasicBlock *> &Path) {
  struct Node {
    double Weight = 0;
    const BasicBlock *Before = nullptr;
    SmallVector<const BasicBlock *, 1> Blocks;
  };
  DenseMap<const BasicBlock *, Node> Nodes;
  auto NodeOf = [&](const BasicBlock *Block) {
    const Loop *Inner = Nest.childHolding(L, Block);
    return Inner ? Inner->getHeader() : Block;
  };
  auto HeaviestBefore = [&](const BasicBlock *Block) {
    const BasicBlock *Best = nullptr;
    for (const BasicBlock *From : predecessors(Block))
      if (auto Known = Nodes.find(NodeOf(From)); Known != Nodes.end())
        if (!Best || Known->second.Weight > Nodes[Best].Weight)
          Best = Known->first;
    return Best;
  };

  const BasicBlock *End = nullptr;
  for (const BasicBlock *Block : Nest.members(L)) {
    Node Here;
    if (const Loop *Inner = Nest.childHolding(L, Block)) {
      Here.Weight = chooseHeaviestPath(Inner, Here.Blocks);
    } else {
      Here.Blocks = {Block};
      for (const Instruction &I : *Block)
        if (classify(I) != Operation::Free)
          Here.Weight += hoistedRuns(I);
    }
    if ((Here.Before = HeaviestBefore(Block)))
      Here.Weight += Nodes[Here.Before].Weight;
    if (!End || (!isa<UnreachableInst>(Block->getTerminator()) &&
                 Here.Weight >= Nodes[End].Weight))
      End = Block;
    Nodes[Block] = std::move(Here);
  }
  for (const BasicBlock *Block = End; Block; Block = Nodes[Block].Before)
    Path.append(Nodes[Block].Blocks);
  return Nodes[End].Weight;
}

void Analyses::findAccesses(ArrayRef<Space> ArgumentSpaces) {
  const DataLayout &Layout = Nest.F.getParent()->getDataLayout();
  for (const BasicBlock *Block : Nest.Order)
    for (const Instruction &I : *Block) {
      const Value *Pointer = accessedPointer(I);
      if (!Pointer)
        continue;
      auto Add = [&](const Value *At, bool Writes, int64_t Bytes) {
        Dependence Of = Nest.dependence(At);
        Accesses.push_back({&I, At, Of, spaceOf(Of.Object, ArgumentSpaces),
                            Writes,
                            std::clamp<int64_t>(Bytes, 1, MaxCopiedBytes)});
      };
      if (builtinName(calleeName(I)).starts_with("mem") &&
          I.getNumOperands() > 3) {
        int64_t Bytes = Nominal.value(I.getOperand(2));
        if (I.getOperand(1)->getType()->isPointerTy())
          Add(I.getOperand(1), false, Bytes);
        Add(Pointer, true, Bytes);
      } else if (movedType(I)->isSized()) {
        Add(Pointer, classify(I) != Operation::Load,
            Layout.getTypeStoreSize(movedType(I)).getKnownMinValue());
      }
    }
}

Sample Analyses::neighbour(unsigned Dimension) const {
  SamplePoint Point{Parameter, {}, [&](const Loop &L, int64_t) {
                      return Nominal.loop(&L).Iteration;
                    }};
  Point.ItemOffset[Dimension] = 1;
  return Sample(Nest, Point);
}

void Analyses::measureStrides() {
  auto StrideIn = [&](const Sample &Moved, const Access &A) {
    return difference(Moved.value(A.Pointer), Nominal.value(A.Pointer));
  };
  unsigned Deepest = 0;
  for (const Access &A : Accesses)
    Deepest = std::max(Deepest, A.Of.Varies ? A.Of.Varies->getLoopDepth() : 0);
  for (unsigned Depth = std::min(Deepest, MaxStrideDepth); Depth; --Depth) {
    Sample Moved(Nest, {Parameter, {}, [&](const Loop &L, int64_t) {
                          return Nominal.loop(&L).Iteration +
                                 (L.getLoopDepth() == Depth);
                        }});
    for (Access &A : Accesses)
      for (const Loop *L = A.Of.Varies; L; L = L->getParentLoop())
        if (L->getLoopDepth() == Depth) {
          A.LoopStrides.emplace_back(L, StrideIn(Moved, A));
          if (Nest.isWorksharing(L))
            A.ItemStride = A.LoopStrides.back().second;
        }
  }
  if (RunsAs == Execution::Grid) {
    Sample Next = neighbour(0);
    for (Access &A : Accesses)
      A.ItemStride = StrideIn(Next, A);
  }
}

const WorksharingLoop *Analyses::mainLoop() const {
  auto Rank = [&](const WorksharingLoop &W) {
    const LoopSample &Counted = Nominal.loop(W.Loop);
    return std::pair(Counted.Bound.OnParameter, Counted.Trips);
  };
  const WorksharingLoop *Main = nullptr;
  for (const WorksharingLoop &W : Nest.Worksharing)
    if (!Main || Rank(W) > Rank(*Main))
      Main = &W;
  return Main;
}

double Analyses::iterations() const {
  return mainLoop() ? Nominal.loop(mainLoop()->Loop).Trips : 1;
}

} // namespace pydevmap
