//===- Gpu.cpp - A target construct's work, which profiles price ----------===//

#include "ir/Operation.h"
#include "machine/Machine.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Counts as the feature "work" does: what a loop does not change is hoisted.
class OperationCounts final : public OperationCosts {
public:
  double of(const Instruction &I, const Loop *L) override {
    Operation Class = classify(I);
    bool IsHoisted = L && !isa<PHINode>(I) && !I.isTerminator() &&
                     !I.mayWriteToMemory() &&
                     all_of(I.operands(), [&](const Value *V) {
                       return L->isLoopInvariant(V) || Hoisted.contains({V, L});
                     });
    if (IsHoisted)
      Hoisted.insert({&I, L});
    if (IsHoisted || Class == Operation::Free)
      return 0;
    return laneCount(I) * (Class == Operation::MulAdd ? 2 : 1);
  }

private:
  DenseSet<std::pair<const Value *, const Loop *>> Hoisted;
};

struct Gpu final : Machine {
  Gpu() { WeighsBarriers = WeighsHandOvers = false; }

  std::unique_ptr<OperationCosts> costs(ConstantTrips,
                                        Counters &) const override {
    return std::make_unique<OperationCounts>();
  }
};

} // namespace

const Machine &gpuMachine() {
  static const Gpu Instance;
  return Instance;
}

} // namespace pydevmap
