//===- Measure.cpp - Time OpenMP regions, for -fdevmap=measure ------------===//
//
//   pydevmap-cc -fopenmp -fdevmap=measure blur.c -o blur
//   pydevmap measure -o blur.csv -- ./blur
//
// Each fork is put between two calls to csrc/runtime/measure.c.
//
//===----------------------------------------------------------------------===//

#include "Measure.h"
#include "dialects/openmp/TripCount.h"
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

std::string asUTF8(StringRef Text) {
  return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text);
}

json::Array eachAsUTF8(ArrayRef<std::string> Texts) {
  json::Array All;
  for (StringRef Text : Texts)
    All.push_back(asUTF8(Text));
  return All;
}

/// All that a table needs of a region. "kernel" has the fields of a Python
/// Kernel, as the plugin reads them, so a model learns from what builds see.
std::string describe(const Kernel &Region) {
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
  std::string Text;
  raw_string_ostream Out(Text);
  Out << json::Value(
      json::Object{{"format", int(TallyFormat)},
                   {"source", asUTF8(Source)},
                   {"keeps_count", asUTF8(Region.Veto.value_or(""))},
                   {"kernel", std::move(Reading)}});
  return Text;
}

constexpr StringLiteral RegionName = "pydevmap.region";

/// Emits a MeasuredRegion.
GlobalVariable *addRegionState(Module &M, const Kernel &Region) {
  IRBuilder<> Builder(M.getContext());
  std::string Description = describe(Region);
  SmallString<32> FileName =
      MD5::hash(arrayRefFromStringRef(Description)).digest();
  Constant *Fields = ConstantStruct::getAnon(
      {ConstantPointerNull::get(Builder.getPtrTy()),
       Builder.CreateGlobalString(FileName, "pydevmap.name", 0, &M),
       Builder.CreateGlobalString(Description, "pydevmap.description", 0, &M),
       Builder.getInt64(Description.size())});
  return new GlobalVariable(M, Fields->getType(), /*isConstant=*/false,
                            GlobalValue::InternalLinkage, Fields, RegionName);
}

void timeFork(CallInst &Fork, GlobalVariable &State, Value *Trips) {
  IRBuilder<> Builder(&Fork);
  if (!Trips)
    Trips = Builder.getInt64(UINT64_MAX);
  Value *Started = callRuntime(Builder, "measure_start", {&State});
  Builder.SetInsertPoint(Fork.getNextNode());
  Builder.SetCurrentDebugLocation(Fork.getDebugLoc());
  callRuntime(Builder, "measure_stop", {&State, Started, Trips});
}

} // namespace

Error instrumentRegions(Module &M, ArrayRef<Kernel> Kernels,
                        const KernelReader &Reader) {
  auto IsRegion = [](const Kernel &K) { return !K.Forks.empty(); };
  if (none_of(Kernels, IsRegion) || M.getNamedGlobal(RegionName))
    return Error::success();
  Triple Target(M.getTargetTriple());
  if (!runsOn(Target))
    return createStringError("-fdevmap=measure needs a 64-bit Linux target, "
                             "not " +
                             Target.str());
  for (const Kernel &Region : make_filter_range(Kernels, IsRegion)) {
    GlobalVariable *State = addRegionState(M, Region);
    for (CallBase *Fork : Region.Forks)
      if (auto *Call = dyn_cast<CallInst>(Fork))
        timeFork(*Call, *State, emitTripCount(Region, Reader, *Call));
  }
  return Error::success();
}

} // namespace pydevmap
