//===- Measure.cpp - Time a region at the counts that are asked for -------===//
//
// Each fork is put between two calls to csrc/runtime/measure.c, the first of
// which says how many threads it may have.
//
//===----------------------------------------------------------------------===//

#include "knobs/threads/Measure.h"

#include "knobs/Tally.h"
#include "openmp/patch/SetTeam.h"
#include "runtime/CallRuntime.h"

using namespace llvm;

namespace pydevmap {
namespace {

Sizing emitSizes(const Kernel &Region, CallBase &Fork) {
  Value *Demand = emitDemand(Region, Fork);
  return {emitTripCount(Region, Fork), Demand,
          Demand && !isa<Constant>(Demand) && !Region.OfRegion->demandAt(1)};
}

/// Returns this call's entry of Tallies::Counts.
Value *timeFork(CallBase &Fork, GlobalVariable &State, const Sizing &Sizes) {
  Value *Call = addCallState(*Fork.getFunction());
  IRBuilder<> Builder(Fork.getNextNode());
  Value *Iterations = Sizes.Iterations ? Sizes.Iterations : Builder.getInt64(0);
  Value *Demand = Sizes.Demand ? Sizes.Demand : Builder.getInt64(0);
  callRuntime(Builder, "measure_stop", {&State, Call, Iterations, Demand});
  Builder.SetInsertPoint(&Fork);
  return callRuntime(Builder, "measure_start",
                     {&State, Call, Sizes.ByDemand ? Demand : Iterations});
}

/// The cluster's simulator keeps the counts, and knows a region by the address
/// of its description. That lies in L2, so that no data of the program move.
void probeForks(Kernel &Region) {
  GlobalVariable *Description = nullptr;
  auto Probe = [&](CallBase &Fork) {
    Sizing Sizes = emitSizes(Region, Fork);
    IRBuilder<> Builder(Fork.getNextNode());
    if (!Description) {
      Description = Builder.CreateGlobalString(describeForTable(Region, Sizes),
                                               "pydevmap.region");
      Description->setSection(".l2.pydevmap");
    }
    Builder.SetCurrentDebugLocation(Fork.getDebugLoc());
    callRuntime(Builder, "probe_stop", {});
    Builder.SetInsertPoint(&Fork);
    auto Word = [&](Value *V) {
      return V ? Builder.CreateTrunc(V, Builder.getInt32Ty())
               : Builder.getInt32(0);
    };
    return callRuntime(
        Builder, "probe_start",
        {Builder.CreatePtrToInt(Description, Builder.getInt32Ty()),
         Word(Sizes.Iterations), Word(Sizes.Demand)});
  };
  for (size_t N = 0; N < Region.Forks.size(); ++N)
    setTeam(Region, N, CountFrom::ForcedPin, Probe);
}

/// The outlined body's second parameter points to the thread's number.
void reportTeam(Function &Body, GlobalVariable &State) {
  if (Body.arg_size() < 2 || !Body.getArg(1)->getType()->isPointerTy())
    return;
  IRBuilder<> Builder(&*Body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  // Optimised IR may have found it unused.
  Body.removeParamAttr(1, Attribute::ReadNone);
  Body.removeFnAttr(Attribute::Memory);
  callRuntime(Builder, "measure_team", {&State, Body.getArg(1)});
}

} // namespace

Error timeForks(Kernel &Region) {
  Module &M = *Region.Entry->getParent();
  if (machineOf(M).IsCluster) {
    probeForks(Region);
    return Error::success();
  }
  if (Error Unfit = canBeTimed(Region))
    return Unfit;
  GlobalVariable *State = nullptr;
  for (size_t N = 0; N < Region.Forks.size(); ++N)
    setTeam(Region, N, CountFrom::Measurement, [&](CallBase &Fork) {
      Sizing Sizes = emitSizes(Region, Fork);
      State =
          State ? State : addRegionState(M, describeForTable(Region, Sizes));
      return timeFork(Fork, *State, Sizes);
    });
  // Last, so that no serial copy has it.
  if (State)
    reportTeam(*Region.Entry, *State);
  return Error::success();
}

} // namespace pydevmap
