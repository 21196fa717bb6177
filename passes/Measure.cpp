//===- Measure.cpp - Time OpenMP regions, for -fdevmap=measure ------------===//
//
//   pydevmap-cc -fopenmp -fdevmap=measure blur.c -o blur
//   pydevmap measure -o blur.csv -- ./blur
//
// Each fork is put between two calls to csrc/runtime/measure.c, the first of
// which says how many threads it may have.
//
//===----------------------------------------------------------------------===//

#include "Measure.h"
#include "dialects/Dialect.h"
#include "ir/Text.h"
#include "ir/features/ClusterTarget.h"
#include "knobs/Knob.h"
#include "knobs/device/RunOnHost.h"
#include "openmp/patch/SetTeam.h"
#include "runtime/CallRuntime.h"
#include "runtime/tallies.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MD5.h"
#include "llvm/TargetParser/Triple.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

/// The run-time code spells out Linux's constants and 64-bit types.
bool runsOn(const Triple &Target) {
  return Target.isOSLinux() && Target.isArch64Bit() && !Target.isX32() &&
         (Target.isX86() || Target.isAArch64() || Target.isRISCV() ||
          Target.isPPC64() || Target.isSystemZ() || Target.isLoongArch());
}

json::Array eachAsUTF8(ArrayRef<std::string> Texts) {
  json::Array All;
  for (StringRef Text : Texts)
    All.push_back(asUTF8(Text));
  return All;
}

/// What is known of a call's size at the fork. Either may be null.
struct Sizing {
  Value *Iterations, *Demand;
  /// Rules, and so rows, go by the demand and not by the iterations.
  bool ByDemand;
};

Sizing emitSizes(const Kernel &Region, CallBase &Fork) {
  Value *Demand = emitDemand(Region, Fork);
  return {emitTripCount(Region, Fork), Demand,
          Demand && !isa<Constant>(Demand) && !Region.Region->demandAt(1)};
}

/// All that a table needs of a region. "kernel" has the fields of a Python
/// Kernel, as the plugin reads them, so a model learns from what builds see.
std::string describe(const Kernel &Region, const Sizing &Sizes) {
  json::Object Features, Known;
  for (const auto &[Name, Value] : Region.Reading.Features)
    Features[Name] = std::isfinite(Value) ? Value : 0;
  for (const auto &[Name, Value] : Region.Known)
    Known[Name] = Value;
  SmallString<256> Source(Region.File);
  if (sys::fs::make_absolute(Source))
    Source = Region.File;
  json::Object Reading{{"id", asUTF8(Region.Id)},
                       {"name", asUTF8(Region.Name)},
                       {"file", asUTF8(Region.File)},
                       {"line", Region.Line},
                       {"hash", Region.Hash},
                       {"tokens", eachAsUTF8(Region.Reading.Tokens)},
                       {"features", std::move(Features)},
                       {"sizes", std::move(Known)},
                       {"doubts", eachAsUTF8(Region.Reading.Doubts)}};
  for (auto &[Name, Field] : regionFields(Region))
    Reading[Name] = std::move(Field);
  std::string Text;
  raw_string_ostream Out(Text);
  Out << json::Value(
      json::Object{{"format", int(TallyFormat)},
                   {"source", asUTF8(Source)},
                   {"has_iterations", Sizes.Iterations != nullptr},
                   {"has_demand", Sizes.Demand != nullptr},
                   {"by_demand", Sizes.ByDemand},
                   {"kind", mainKnob(*Region.Language).Name},
                   {"kernel", std::move(Reading)}});
  return Text;
}

constexpr StringLiteral RegionName = "pydevmap.region";

/// Emits a MeasuredRegion.
GlobalVariable *addRegionState(Module &M, StringRef Description) {
  IRBuilder<> Builder(M.getContext());
  SmallString<32> FileName =
      MD5::hash(arrayRefFromStringRef(Description)).digest();
  Constant *Fields = ConstantStruct::getAnon(
      {ConstantPointerNull::get(Builder.getPtrTy()),
       Builder.CreateGlobalString(FileName, "pydevmap.name", 0, &M),
       Builder.CreateGlobalString(Description, "pydevmap.description", 0, &M),
       Builder.getInt64(Description.size()), Builder.getInt64(0)});
  return new GlobalVariable(M, Fields->getType(), /*isConstant=*/false,
                            GlobalValue::InternalLinkage, Fields, RegionName);
}

Value *addCallState(Function &F) {
  IRBuilder<> Builder(&*F.getEntryBlock().begin());
  return Builder.CreateAlloca(ArrayType::get(
      Builder.getInt64Ty(), sizeof(MeasuredCall) / sizeof(int64_t)));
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

/// Any count sends a construct to the host, and the "team" of a call is 1 if it
/// ran there. A launch that may not leave the device is timed with no sizes.
void timeLaunch(const Kernel &K) {
  Launch Started = Launch::of(*K.Entry);
  if (!Started.Fallback)
    return;
  const RegionFacts &Facts = *K.Region;
  // The bounds of a refused construct may lie in the device's memory.
  bool HasBounds = !Facts.Refused;
  Sizing Sizes{HasBounds ? Facts.Iterations : nullptr,
               HasBounds && !Facts.UnknownBound ? Facts.Demand : nullptr,
               false};
  Sizes.ByDemand = Sizes.Demand;
  GlobalVariable *State =
      addRegionState(*K.Entry->getParent(), describe(K, Sizes));
  Value *Call = addCallState(*Started.Call->getFunction());
  BasicBlock *Done = Started.Fallback->getParent()->getSingleSuccessor();
  IRBuilder<> Builder(Started.Call);
  callRuntime(Builder, "measure_launch", {State, Call});
  CallBase &Host = offerHost(K, Started, [&](IRBuilder<> &B, CallBase &At) {
    Value *Bytes = emitTransfer(B, Started),
          *Iterations = Sizes.Iterations ? emitTripCount(K, At) : B.getInt64(0),
          *Demand = Sizes.Demand ? emitDemand(K, At) : B.getInt64(0);
    if (Sizes.Demand && K.Known.count("demand"))
      Demand = B.getInt64(K.Known.at("demand"));
    return callRuntime(B, "measure_choose",
                       {State, Call, Sizes.ByDemand ? Demand : Bytes,
                        Iterations, Demand, Bytes});
  });
  Builder.SetInsertPoint(&Host);
  callRuntime(Builder, "measure_on_host", Call);
  Builder.SetInsertPoint(Done, Done->getFirstInsertionPt());
  callRuntime(Builder, "measure_return", Call);
}

/// The cluster's simulator keeps the counts, and knows a region by the address
/// of its description. That lies in L2, so that no data of the program move.
void probeForks(Kernel &Region) {
  GlobalVariable *Description = nullptr;
  auto Probe = [&](CallBase &Fork) {
    Sizing Sizes = emitSizes(Region, Fork);
    IRBuilder<> Builder(Fork.getNextNode());
    if (!Description) {
      Description =
          Builder.CreateGlobalString(describe(Region, Sizes), RegionName);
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

Error instrumentRegions(Module &M, MutableArrayRef<Kernel> Kernels) {
  auto IsRegion = [](const Kernel &K) { return K.Region != nullptr; };
  if (none_of(Kernels, IsRegion) || M.getNamedGlobal(RegionName))
    return Error::success();
  Triple Target(M.getTargetTriple());
  if (isCluster(Target)) {
    for_each(make_filter_range(Kernels, IsRegion), probeForks);
    return Error::success();
  }
  if (!runsOn(Target))
    return createStringError("-fdevmap=measure needs a 64-bit Linux target, "
                             "not " +
                             Target.str());
  std::vector<std::pair<Function *, GlobalVariable *>> Bodies;
  for (Kernel &Region : make_filter_range(Kernels, IsRegion)) {
    if (Region.Language->Offloads) {
      timeLaunch(Region);
      continue;
    }
    GlobalVariable *State = nullptr;
    for (size_t N = 0; N < Region.Forks.size(); ++N)
      setTeam(Region, N, CountFrom::Measurement, [&](CallBase &Fork) {
        Sizing Sizes = emitSizes(Region, Fork);
        if (!State) {
          State = addRegionState(M, describe(Region, Sizes));
          Bodies.emplace_back(Region.Entry, State);
        }
        return timeFork(Fork, *State, Sizes);
      });
  }
  // Last, so that no serial copy has it.
  for (auto [Body, State] : Bodies)
    reportTeam(*Body, *State);
  return Error::success();
}

} // namespace pydevmap
