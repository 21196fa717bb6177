//===- Tally.cpp - What the knobs share to time a kernel ------------------===//

#include "knobs/Tally.h"

#include "decision/Knob.h"
#include "decision/Text.h"
#include "runtime/tallies.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MD5.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace pydevmap {

Error canBeTimed(const Kernel &K) {
  // The run-time code spells out Linux's constants and 64-bit types.
  Triple Target(K.Entry->getParent()->getTargetTriple());
  if (Target.isOSLinux() && Target.isArch64Bit() && !Target.isX32() &&
      (Target.isX86() || Target.isAArch64() || Target.isRISCV() ||
       Target.isPPC64() || Target.isSystemZ() || Target.isLoongArch()))
    return Error::success();
  return createStringError(
      "-fdevmap=measure needs a 64-bit Linux target, not " + Target.str());
}

std::string describeForTable(const Kernel &Region, const Sizing &Sizes) {
  json::Object Reading = kernelFields(Region), Features;
  for (const auto &[Name, Value] : Region.Reading.Features)
    Features[Name] = std::isfinite(Value) ? Value : 0;
  Reading["features"] = std::move(Features);
  Reading["tokens"] = json::Array(map_range(Region.Reading.Tokens, asUTF8));
  SmallString<256> Source(Region.File);
  if (sys::fs::make_absolute(Source))
    Source = Region.File;
  std::string Text;
  raw_string_ostream Out(Text);
  Out << json::Value(
      json::Object{{"format", int(TallyFormat)},
                   {"source", asUTF8(Source)},
                   {"has_iterations", Sizes.Iterations != nullptr},
                   {"has_demand", Sizes.Demand != nullptr},
                   {"by_demand", Sizes.ByDemand},
                   {"kind", mainKnob(Region).Name},
                   {"kernel", std::move(Reading)}});
  return Text;
}

GlobalVariable *addRegionState(Module &M, StringRef Described) {
  IRBuilder<> Builder(M.getContext());
  SmallString<32> FileName =
      MD5::hash(arrayRefFromStringRef(Described)).digest();
  Constant *Fields = ConstantStruct::getAnon(
      {ConstantPointerNull::get(Builder.getPtrTy()),
       Builder.CreateGlobalString(FileName, "pydevmap.name", 0, &M),
       Builder.CreateGlobalString(Described, "pydevmap.description", 0, &M),
       Builder.getInt64(Described.size()), Builder.getInt64(0)});
  return new GlobalVariable(M, Fields->getType(), /*isConstant=*/false,
                            GlobalValue::InternalLinkage, Fields,
                            "pydevmap.region");
}

Value *addCallState(Function &F) {
  IRBuilder<> Builder(&*F.getEntryBlock().begin());
  return Builder.CreateAlloca(ArrayType::get(
      Builder.getInt64Ty(), sizeof(MeasuredCall) / sizeof(int64_t)));
}

} // namespace pydevmap
