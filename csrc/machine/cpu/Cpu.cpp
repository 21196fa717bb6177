//===- Cpu.cpp - Cycles on a current out-of-order core, after -O2 ---------===//
//
// Too low an estimate sends a region serial that needed its team, and too high
// a one only leaves it as it was. So where costs vary, these lean high.
//
//===----------------------------------------------------------------------===//

#include "ir/Markers.h"
#include "ir/Operation.h"
#include "machine/Machine.h"

#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

constexpr unsigned MaxChain = 64;
/// The instructions, as they stand here, up to which -O2 unrolls a whole loop.
constexpr uint64_t MostUnrolled = 400;
constexpr double CounterCycles = 1, ForwardedCycles = 4;
constexpr double CacheLine = 64;
constexpr uint64_t CachedBytes = 256 << 10;
constexpr double StridedMissCycles = 1.5, RandomMissCycles = 10;
constexpr double Page = 4096, PageFaultCycles = 1000;

double latency(const Instruction &I) {
  // A value that goes round an inner loop takes several steps there.
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return Phi->getNumIncomingValues() > 1 ? 2 : 0;
  switch (classify(I)) {
  case Operation::IntDiv:
  case Operation::FloatDiv:
    return 13;
  case Operation::Math:
    return 30;
  case Operation::Load:
  case Operation::MulAdd:
    return 4;
  case Operation::IntMul:
  case Operation::FloatAdd:
  case Operation::FloatMul:
  case Operation::Convert:
    return 3;
  case Operation::IntAdd:
  case Operation::Select:
    return 1;
  default:
    return 0;
  }
}

/// The longest chain by which a variable of L's header reaches its next value.
double recurrence(const PHINode &Phi, const Loop &L) {
  SmallDenseMap<const Value *, double, 16> Ready = {{&Phi, 0}};
  SmallVector<const Instruction *> Pending = {&Phi};
  double Longest = 0;
  for (unsigned Steps = 0; !Pending.empty() && Steps < MaxChain; ++Steps) {
    const Instruction *I = Pending.pop_back_val();
    double Time = Ready.lookup(I);
    for (const User *U : I->users()) {
      auto *Next = cast<Instruction>(U);
      if (Next == &Phi)
        Longest = std::max(Longest, Time);
      else if (L.contains(Next) &&
               Ready.try_emplace(Next, Time + latency(*Next)).second)
        Pending.push_back(Next);
    }
  }
  return Longest;
}

/// Whether Phi is a sum of floats whose order the compiler may change.
bool isReorderedSum(const PHINode &Phi, const Loop &L) {
  const Instruction *Sum = &Phi;
  for (unsigned Steps = 0; Steps < MaxChain; ++Steps) {
    auto IsInLoop = [&](const User *U) {
      return L.contains(cast<Instruction>(U));
    };
    if (count_if(Sum->users(), IsInLoop) != 1)
      return false;
    auto *Next = cast<Instruction>(*find_if(Sum->users(), IsInLoop));
    if (Next == &Phi)
      return Sum != &Phi;
    bool Adds = match(Next, m_FAdd(m_Value(), m_Value())) ||
                match(Next, m_FSub(m_Specific(Sum), m_Value())) ||
                match(Next, m_Intrinsic<Intrinsic::fmuladd>(
                                m_Value(), m_Value(), m_Specific(Sum)));
    if (!Adds || !Next->hasAllowReassoc())
      return false;
    Sum = Next;
  }
  return false;
}

/// The cycles of a C library function, as glibc has it; 0 for anything else.
double libraryCycles(const Instruction &I) {
  static constexpr std::pair<const char *, double> Named[] = {
      {" sqrt ", 7},
      // Baseline x86-64 has no instruction for these.
      {" floor ceil trunc round rint nearbyint lround llround ldexp frexp ",
       10},
      {" exp exp2 log log2 hypot cabs __divsc3 __divdc3 ", 20},
      {" fmod remainder remquo ", 80},
      {" tgamma cpow clog csin ccos ", 200}};
  if (!isa<CallBase>(I))
    return I.getOpcode() == Instruction::FRem ? 80 : 0;
  std::string Name = (" " + builtinName(calleeName(I)) + " ").str();
  if (Name == " pow " && match(I.getOperand(1), m_SpecificFP(2)))
    return 0.25;
  for (auto [Names, Cycles] : Named)
    if (StringRef(Names).contains(Name))
      return Cycles;
  return classify(I) == Operation::Math ? 50 : 0;
}

double operationCycles(const Instruction &I) {
  switch (classify(I)) {
  case Operation::IntDiv:
    return 8;
  case Operation::FloatDiv:
    return 4;
  case Operation::Atomic:
    return 20;
  case Operation::Lock:
  case Operation::Runtime:
    return 30;
  case Operation::Store:
  case Operation::MulAdd:
  case Operation::IntMul:
  case Operation::Branch:
    return 0.5;
  case Operation::Address:
  case Operation::Barrier:
  case Operation::Free:
    return 0;
  case Operation::Load:
    // A captured variable is loaded once, before the loops.
    return isa<Argument, GlobalValue>(I.getOperand(0)) && !I.isVolatile() ? 0
                                                                          : 0.4;
  default:
    return 0.25;
  }
}

/// long double and __float128 run on the x87 unit or in software.
bool isWiderThanDouble(const Type *T) {
  return T->isFloatingPointTy() && T->getPrimitiveSizeInBits() > 64;
}

bool isVectorisable(const Instruction &I) {
  Operation Class = classify(I);
  return libraryCycles(I) < 1 && Class != Operation::IntDiv &&
         Class != Operation::Atomic && !I.isVolatile() &&
         !isWiderThanDouble(I.getType()) &&
         (Class < Operation::Barrier || Class >= Operation::MulAdd);
}

/// Stands for the array that Address lies in.
const Value *arrayOf(const Value *Address) {
  const Value *Object = getUnderlyingObject(Address);
  auto *Captured = dyn_cast<LoadInst>(Object);
  return Captured ? Captured->getPointerOperand() : Object;
}

/// Whether Address is written as a[i - 1] is.
bool looksBack(const Value *Address) {
  auto *Element = dyn_cast<GEPOperator>(Address);
  return Element && any_of(Element->indices(), [](const Value *Index) {
           return match(Index, m_ZExtOrSExtOrSelf(m_CombineOr(
                                   m_Add(m_Value(), m_Negative()),
                                   m_Sub(m_Value(), m_StrictlyPositive()))));
         });
}

bool isShared(const Loop &L) {
  return any_of(L.getHeader()->phis(), [](const PHINode &Phi) {
    return any_of(Phi.incoming_values(), [](const Value *Start) {
      return isa<Instruction>(Start) && isLoopMarker(*cast<Instruction>(Start));
    });
  });
}

class CpuCosts final : public OperationCosts {
public:
  CpuCosts(ConstantTrips TripsOf, Counters &Moves, bool HasPages)
      : TripsOf(TripsOf), Moves(Moves), HasPages(HasPages) {}
  double of(const Instruction &I, const Loop *L) override;
  double iteration(const Loop &L, double Throughput) override;

private:
  double missCycles(const Value *Address, const Loop &L);
  std::optional<uint64_t> unrolledSize(const Loop &L);
  bool touchesPages(const Instruction &I, const Loop &L);
  double chain(const Loop &L, bool InVectors = false);
  double vectorGain(const Loop &L);

  ConstantTrips TripsOf;
  Counters &Moves;
  bool HasPages;
};

/// What an access adds by leaving the nearest cache.
double CpuCosts::missCycles(const Value *Address, const Loop &L) {
  if (Counters::Stride Bytes = Moves.stride(Address, L))
    return std::min(std::abs(*Bytes) / CacheLine, StridedMissCycles);
  const DataLayout &Layout = L.getHeader()->getModule()->getDataLayout();
  // An index of a few bits, such as a pixel, reads a small table.
  if (auto *Element = dyn_cast<GEPOperator>(Address);
      Element && Moves.stride(Element->getPointerOperand(), L) &&
      all_of(Element->indices(), [&](const Value *Index) {
        return Moves.stride(Index, L) ||
               ComputeMaxSignificantBits(Index, Layout) <= 13;
      }))
    return 0;
  uint64_t Size;
  bool IsSmall =
      getObjectSize(getUnderlyingObject(Address), Size, Layout, nullptr) &&
      Size <= CachedBytes;
  return IsSmall ? 0 : RandomMissCycles;
}

/// Whether I writes once to each page, in a loop that reads no array. Programs
/// do so to have fresh memory mapped. Other stores with such a stride walk down
/// a column, and are too common to be priced as faults.
bool CpuCosts::touchesPages(const Instruction &I, const Loop &L) {
  if (!isa<StoreInst>(I) || !L.isInnermost() || !L.isOutermost())
    return false;
  Counters::Stride Bytes = Moves.stride(I.getOperand(1), L);
  return Bytes && *Bytes && std::fmod(*Bytes, Page) == 0 &&
         all_of(L.blocks(), [&](const BasicBlock *Block) {
           return none_of(*Block, [&](const Instruction &Other) {
             return isa<LoadInst>(Other) && Moves.stride(&Other, L) != 0;
           });
         });
}

double CpuCosts::of(const Instruction &I, const Loop *L) {
  if (L && HasPages && touchesPages(I, *L))
    return PageFaultCycles;
  bool IsWide = isWiderThanDouble(I.getType());
  if (double Cycles = libraryCycles(I))
    return Cycles * (IsWide ? 30 : 1);
  const Value *Address = getLoadStorePointerOperand(&I);
  return operationCycles(I) * (IsWide ? 6 : 1) +
         (Address && L ? missCycles(Address, *L) : 0);
}

std::optional<uint64_t> CpuCosts::unrolledSize(const Loop &L) {
  uint64_t Trips = TripsOf(L), Size = 0;
  const BasicBlock *Exiting = L.getExitingBlock();
  bool OnlyCounts = Exiting && isa<BranchInst>(Exiting->getTerminator()) &&
                    isa<ICmpInst>(Exiting->getTerminator()->getOperand(0));
  if (!Trips || Trips > MostUnrolled || !OnlyCounts || isShared(L))
    return std::nullopt;
  for (const BasicBlock *Block : L.blocks())
    if (none_of(L, [&](const Loop *Inner) { return Inner->contains(Block); }))
      Size += Block->size();
  for (const Loop *Inner : L) {
    std::optional<uint64_t> InnerSize = unrolledSize(*Inner);
    if (!InnerSize)
      return std::nullopt;
    Size += *InnerSize;
  }
  return Size * Trips <= MostUnrolled ? std::optional(Size * Trips)
                                      : std::nullopt;
}

/// The cycles for which an iteration waits on the one before.
double CpuCosts::chain(const Loop &L, bool InVectors) {
  double Longest = 0;
  for (const PHINode &Phi : L.getHeader()->phis())
    if (!InVectors || !isReorderedSum(Phi, L))
      Longest = std::max(Longest, recurrence(Phi, L));
  if (isShared(L) || !L.isInnermost())
    return Longest;
  SmallPtrSet<const Value *, 4> Written, Reread;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      if (const Value *Address = getLoadStorePointerOperand(&I)) {
        bool Stays = Moves.stride(Address, L) == 0;
        if (isa<StoreInst>(I) || Stays || looksBack(Address))
          (isa<StoreInst>(I) ? Written : Reread)
              .insert(Stays ? Address : arrayOf(Address));
      }
  bool ThroughMemory =
      any_of(Reread, [&](const Value *V) { return Written.contains(V); });
  return std::max(Longest, ThroughMemory ? ForwardedCycles : 0);
}

/// 1 unless L is straight code on neighbouring elements, with only counters and
/// sums in any order passed on. The vectors are those of a baseline build.
double CpuCosts::vectorGain(const Loop &L) {
  if (chain(L, /*InVectors=*/true) > 1 ||
      L.getNumBlocks() > 3 * L.getLoopsInPreorder().size() ||
      any_of(L.getHeader()->phis(),
             [&](const PHINode &Phi) {
               return Phi.getType()->isFloatingPointTy() &&
                      !isReorderedSum(Phi, L);
             }) ||
      !all_of(L, [&](const Loop *Inner) { return unrolledSize(*Inner); }))
    return 1;
  double Gain = 4;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      const Value *Address = getLoadStorePointerOperand(&I);
      Counters::Stride Bytes = Address ? Moves.stride(Address, L) : 0;
      if (!isVectorisable(I) || !Bytes || std::abs(*Bytes) > 16)
        return 1;
      bool MultipliesData =
          classify(I) == Operation::IntMul && !Moves.stride(&I, L);
      if (std::abs(*Bytes) > 8 ||
          (MultipliesData && I.getType()->isIntegerTy(64)))
        Gain = 1.5;
      else if (std::abs(*Bytes) > 4 || I.getType()->isDoubleTy() ||
               MultipliesData)
        Gain = std::min(Gain, 2.5);
    }
  return Gain;
}

double CpuCosts::iteration(const Loop &L, double Throughput) {
  const Loop *Host = &L;
  while (Host->getParentLoop() && unrolledSize(*Host))
    Host = Host->getParentLoop();
  double Gain = vectorGain(*Host);
  if (Host == &L)
    return Gain > 1 ? Throughput / Gain : std::max(Throughput, chain(L));
  // An unrolled loop has no counter, and its chain overlaps with those of the
  // next iterations of the loop around it, unless they wait for it.
  double Overlap = chain(*Host) > 1 ? 1 : 1.5;
  return std::max({Throughput - CounterCycles, chain(L) / Overlap, 0.25}) /
         Gain;
}

struct Cpu final : Machine {
  explicit Cpu(bool HasSystem) {
    IsHosted = HasSystem;
    DefaultModel = IsHosted ? "cpu" : clusterMachine().DefaultModel;
  }

  std::unique_ptr<OperationCosts> costs(ConstantTrips Trips,
                                        Counters &Moves) const override {
    return std::make_unique<CpuCosts>(Trips, Moves, IsHosted);
  }
};

} // namespace

const Machine &cpuMachine(bool IsHosted) {
  static const Cpu Hosted(true), Bare(false);
  return IsHosted ? Hosted : Bare;
}

} // namespace pydevmap
