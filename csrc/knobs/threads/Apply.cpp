//===- Apply.cpp - Set a region's thread count at its fork ----------------===//
//
//   pydevmap-cc -fopenmp -fdevmap=apply -fdevmap-model=pulp-8c4f -c a.c
//
// Each fork gains a call to limit_threads of csrc/runtime/team.c.
//
//===----------------------------------------------------------------------===//

#include "knobs/threads/Apply.h"
#include "dialects/openmp/TripCount.h"
#include "runtime/CallRuntime.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace pydevmap {
namespace {

int32_t countOf(StringRef Choice) {
  int32_t Count;
  return to_integer(Choice, Count, 10) && Count > 0 ? Count : 0;
}

Value *emitRule(IRBuilder<> &B, ArrayRef<Step> Rule, Value *Iterations) {
  Value *Count = B.getInt32(0);
  for (const Step &S : reverse(Rule)) {
    Value *Chosen = B.getInt32(S.Abstained ? 0 : countOf(S.Choice));
    auto Bound = S.Bounds.find("iterations");
    Count = Bound == S.Bounds.end()
                ? Chosen
                : B.CreateSelect(
                      B.CreateICmpULE(Iterations, B.getInt64(Bound->second)),
                      Chosen, Count);
  }
  return Count;
}

} // namespace

void applyThreadCount(Record &D, const KernelReader &Reader) {
  const Kernel &Region = *D.About;
  Decision &Made = D.Made;
  if (!Made.Choice && !isTripCountKnownAtFork(Region, Reader)) {
    Made.Abstained = "the count depends on the number of iterations, which "
                     "is not known at the fork";
    return;
  }
  for (CallBase *Fork : Region.Forks) {
    IRBuilder<> B(Fork);
    Value *Count = Made.Choice ? B.getInt32(countOf(*Made.Choice))
                               : emitRule(B, Made.Rule,
                                          emitTripCount(Region, Reader, *Fork));
    callRuntime(B, "limit_threads", {Fork->getArgOperand(0), Count});
  }
  D.Applied = true;
}

} // namespace pydevmap
