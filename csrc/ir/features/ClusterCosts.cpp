//===- ClusterCosts.cpp - What one run of each block asks of a team -------===//

#include "ir/features/ClusterCosts.h"
#include "ir/Markers.h"
#include "ir/features/ClusterCycles.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

#include <numeric>

using namespace llvm;

namespace pydevmap {
namespace {

enum class Section { Open, Locked, Serial };

Section sectionAfter(const Instruction &I, Section Before) {
  if (calleeName(I).empty())
    return Before;
  if (electsOneThread(I))
    return Section::Serial;
  if (Before == Section::Serial)
    return placeOf(I).Is == Role::EndsSerial ? Section::Open : Before;
  if (classify(I) == Operation::Lock)
    return Section::Locked;
  return placeOf(I).Is == Role::Unlocks ? Section::Open : Before;
}

Operation compiledClass(const LoopNest &Nest, const Instruction &I) {
  return classifyOptimised(I, I.getNumOperands() == 2 &&
                                  Nest.dependence(I.getOperand(1)).Varies !=
                                      Nest.Loops.getLoopFor(I.getParent()));
}

class DemandEstimator {
public:
  DemandEstimator(const Analyses &A, Code As)
      : A(A), Nest(A.Nest), IsCompiled(As == Code::Compiled),
        Early(Nest,
              {A.Parameter, {}, [&](const Loop &L, int64_t Trips) -> int64_t {
                 return Trips > 1 && Nest.isWorksharing(&L);
               }}) {}

  BlockDemands run();

private:
  void findUnrolledLoops();
  double cycles(const Instruction &I, Operation Class) const;
  const BasicBlock *hoisted(const Instruction &I, Section In) const;
  bool staysInRegisters(const Access &Memory) const;
  void charge(const Instruction &I, Section In);
  void spreadOverBanks(const Access &Memory, Demand &D) const;

  const Analyses &A;
  const LoopNest &Nest;
  const bool IsCompiled;
  /// Shows strides that change from step to step, as in a tree's levels.
  const Sample Early;
  SmallPtrSet<const Loop *, 8> Unrolled;
  DenseMap<const Instruction *, const Access *> Accesses;
  DenseMap<const BasicBlock *, Section> AtStart;
  BlockDemands Demands;
};

void DemandEstimator::findUnrolledLoops() {
  DenseMap<const Loop *, double> Sizes;
  auto OuterFirst = Nest.Loops.getLoopsInPreorder();
  for (const Loop *L : reverse(OuterFirst)) {
    double &Size = Sizes[L];
    for (const BasicBlock *Block : Nest.members(L))
      if (!Nest.childHolding(L, Block))
        Size += count_if(*Block, [&](const Instruction &I) {
          return Nest.dependence(&I).Varies == L &&
                 !is_contained(
                     {Operation::Free, Operation::Compare, Operation::Branch},
                     classify(I));
        });
    const LoopSample &Counted = A.Nominal.loop(L);
    bool Unrolls = Counted.Bound.isConstant() && !Nest.isWorksharing(L) &&
                   std::max(Size, 1.0) * Counted.Trips <= UnrolledSize;
    double Total = Unrolls ? Size * Counted.Trips : UnrolledSize;
    if (Unrolls)
      Unrolled.insert(L);
    Sizes[L->getParentLoop()] += Total;
  }
}

double DemandEstimator::cycles(const Instruction &I, Operation Class) const {
  const Loop *Around = Nest.Loops.getLoopFor(I.getParent());
  return clusterCycles(I, Class,
                       {Nest.dependence(&I).OnData, Unrolled.contains(Around),
                        Around && Around->isLoopExiting(I.getParent())});
}

/// The block in which I runs once invariant code has left its loops.
const BasicBlock *DemandEstimator::hoisted(const Instruction &I,
                                           Section In) const {
  const BasicBlock *Block = I.getParent();
  const Value *Address = getLoadStorePointerOperand(&I);
  if (I.isTerminator() || I.isVolatile() || I.isAtomic() ||
      (!Address && I.mayHaveSideEffects()))
    return Block;
  const Loop *Varies = Nest.dependence(Address ? Address : &I).Varies;
  for (const Loop *L = Nest.Loops.getLoopFor(Block); L && L != Varies;
       L = L->getParentLoop()) {
    if (AtStart.lookup(L->getHeader()) != In)
      break;
    // The header's predecessor may belong to an earlier loop.
    while (Nest.Loops.getLoopFor(Block) != L->getParentLoop())
      Block = Nest.Tree[Block]->getIDom()->getBlock();
  }
  return Block;
}

/// Strides with a common factor reach only some of the banks.
void DemandEstimator::spreadOverBanks(const Access &Memory, Demand &D) const {
  constexpr uint64_t Word = 4, Banks = Demand::NumBanks;
  bool Anywhere =
      Memory.Where == Space::Private || Nest.dependence(Memory.Pointer).OnData;
  uint64_t Address = A.Nominal.value(Memory.Pointer);
  uint64_t Step = std::gcd(Anywhere ? Word : Word * Banks,
                           Address - Early.value(Memory.Pointer));
  for (auto [L, Stride] : Memory.LoopStrides)
    if (A.Nominal.loop(L).Trips > 1)
      Step = std::gcd(Step, uint64_t(Stride));
  Step = std::max<uint64_t>(Step / Word, 1);
  uint64_t First = Address / Word % Step;
  for (uint64_t Bank = First; Bank < Banks; Bank += Step)
    D[Demand::FirstBank + Bank] += double(Step) / Banks;
}

/// Such as a filter's taps: only unrolled loops move the address.
bool DemandEstimator::staysInRegisters(const Access &Memory) const {
  if (Memory.At->isVolatile() || Nest.dependence(Memory.Pointer).OnData)
    return false;
  bool Moves = false;
  for (auto [L, Stride] : Memory.LoopStrides)
    if (Stride) {
      if (!Unrolled.contains(L))
        return false;
      Moves = true;
    }
  return Moves && worksharingLoopOf(Nest, Memory.At->getParent());
}

void DemandEstimator::charge(const Instruction &I, Section In) {
  const Access *Memory = Accesses.lookup(&I);
  if (Memory && In == Section::Open && staysInRegisters(*Memory))
    return;
  const BasicBlock *Block = hoisted(I, In);
  Demand &D = Demands[Block];
  double Library = IsCompiled ? libraryCycles(I) : 0;
  Operation Class = Library      ? Operation::Call
                    : IsCompiled ? compiledClass(Nest, I)
                                 : classify(I);
  double Lanes = laneCount(I);
  double Cycles = (Library ? Library : cycles(I, Class)) * Lanes;
  bool Locks = Class == Operation::Lock || Class == Operation::Atomic;
  bool Excludes = In == Section::Locked || Locks;

  if (In == Section::Serial) {
    D[Demand::Serial] += Cycles;
  } else if (!worksharingLoopOf(Nest, Block)) {
    D[Excludes ? Demand::RepeatedLocked : Demand::Repeated] += Cycles;
    D[Demand::RepeatedLocks] += Locks || calleeName(I) == ReductionMarker;
    D[Demand::Barriers] += Class == Operation::Barrier;
    D[Demand::Loops] += isLoopMarker(I);
  } else {
    D[Demand::Shared] += Cycles;
    D[Demand::Locked] += Excludes ? Cycles : 0;
    D[Demand::Locks] += Locks;
    if (Memory) {
      D[Demand::Accesses] += Lanes;
      spreadOverBanks(*Memory, D);
    } else if (Class == Operation::IntDiv) {
      D[Demand::IntDivisions] += Lanes;
    } else if (Class == Operation::FloatDiv || Class == Operation::Math) {
      D[Demand::FloatDivisions] += Lanes;
    } else if (is_contained({Operation::FloatAdd, Operation::FloatMul,
                             Operation::MulAdd, Operation::Convert},
                            Class)) {
      D[Demand::Floats] += Lanes;
    }
  }
}

BlockDemands DemandEstimator::run() {
  findUnrolledLoops();
  for (const Access &Memory : A.Accesses)
    Accesses[Memory.At] = &Memory;

  for (const BasicBlock *Block : Nest.Order) {
    Section In = AtStart.lookup(Block);
    for (const Instruction &I : *Block) {
      charge(I, In);
      In = sectionAfter(I, In);
    }
    // The threads that skip a single join the one that has ended it.
    for (const BasicBlock *Next : successors(Block)) {
      Section &Known = AtStart.try_emplace(Next, In).first->second;
      Known = std::min(Known, In);
    }
  }
  return std::move(Demands);
}

} // namespace

bool electsOneThread(const Instruction &I) {
  return placeOf(I).Is == Role::StartsSerial;
}

const Loop *worksharingLoopOf(const LoopNest &Nest, const BasicBlock *Block) {
  const Loop *Found = nullptr;
  for (const Loop *L = Nest.Loops.getLoopFor(Block); L; L = L->getParentLoop())
    if (Nest.isWorksharing(L))
      Found = L;
  return Found;
}

bool changesWhenCompiled(const LoopNest &Nest) {
  return any_of(instructions(Nest.F), [&](const Instruction &I) {
    return libraryCycles(I) || compiledClass(Nest, I) != classify(I);
  });
}

BlockDemands estimateDemands(const Analyses &A, Code As) {
  return DemandEstimator(A, As).run();
}

} // namespace pydevmap
