//===- CpuCosts.cpp - Cycles on a current out-of-order core, after -O2 ----===//

#include "dialects/openmp/CpuCosts.h"
#include "ir/Operation.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Lanes that a baseline x86-64 or AArch64 build gains, between float and
/// double.
constexpr double VectorGain = 2.5;
constexpr unsigned MaxChain = 64;

double latency(const Instruction &I) {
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

bool isVectorisable(const Instruction &I) {
  Operation Class = classify(I);
  if (auto *Address = dyn_cast<GetElementPtrInst>(&I))
    return none_of(Address->indices(), [](const Value *Index) {
      while (isa<CastInst>(Index))
        Index = cast<User>(Index)->getOperand(0);
      return isa<LoadInst>(Index);
    });
  return Class != Operation::IntDiv && Class != Operation::Math &&
         Class != Operation::Atomic &&
         (Class < Operation::Barrier || Class >= Operation::MulAdd);
}

} // namespace

double cpuCycles(const Instruction &I) {
  switch (classify(I)) {
  case Operation::IntDiv:
    return 8;
  case Operation::FloatDiv:
    return 4;
  case Operation::Math:
    return builtinName(calleeName(I)) == "sqrt" ? 6 : 20;
  case Operation::Atomic:
    return 20;
  case Operation::Lock:
  case Operation::Runtime:
    return 30;
  case Operation::Store:
  case Operation::MulAdd:
  case Operation::Branch:
    return 0.5;
  case Operation::Address:
  case Operation::Barrier:
  case Operation::Free:
    return 0;
  case Operation::Load:
    // A captured variable is loaded once, before the loops.
    return isa<Argument, GlobalValue>(I.getOperand(0)) ? 0 : 0.4;
  default:
    return 0.25;
  }
}

double iterationCycles(const Loop &L, double Throughput) {
  double Chain = 0;
  for (const PHINode &Phi : L.getHeader()->phis())
    Chain = std::max(Chain, recurrence(Phi, L));
  // The header and one block of straight code, with only counters and sums of
  // integers.
  bool Vectorises = L.isInnermost() && L.getNumBlocks() <= 3 && Chain <= 1 &&
                    all_of(L.blocks(), [](const BasicBlock *Block) {
                      return all_of(*Block, isVectorisable);
                    });
  return Vectorises ? Throughput / VectorGain : std::max(Throughput, Chain);
}

} // namespace pydevmap
