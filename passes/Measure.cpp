//===- Measure.cpp - Time OpenMP regions, for -fdevmap=measure ------------===//
//
//   pydevmap-cc -fopenmp -fdevmap=measure blur.c -o blur
//   pydevmap measure -o blur.csv -- ./blur
//
// The run-time code is linked into each module, so there is no library. Each
// region keeps its sums in a mapped file in the folder $PYDEVMAP_MEASURE, which
// works across fork, dlclose and _exit with no handler. Without that variable
// nothing is timed. pydevmap/measure/openmp/region_counts.py reads the files.
//
//===----------------------------------------------------------------------===//

#include "Measure.h"
#include "dialects/openmp/TripCount.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/TargetParser/Triple.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr int Format = 1;
constexpr uint64_t UnknownTrips = UINT64_MAX;
constexpr StringLiteral Start = "pydevmap.measure.start";
constexpr StringLiteral Stop = "pydevmap.measure.stop";

// A region's file holds 2 x 512 tallies and then its description. The second
// 512 take each process's first call. The index is the trip count up to 15,
// and then has 8 steps an octave.
constexpr StringLiteral Runtime = R"(
; Tallies (null before the first call, 1 when off), file name, description, its length.
%pydevmap.region = type { ptr, ptr, ptr, i64 }
; Calls, nanoseconds; and over every 31st call, to save time: iterations, thread limits.
%pydevmap.tally = type [4 x i64]

@pydevmap.variable = private constant [17 x i8] c"PYDEVMAP_MEASURE\00"

declare ptr @secure_getenv(ptr)
declare signext i32 @open(ptr, i32 signext, ...)
declare signext i32 @openat(i32 signext, ptr, i32 signext, ...)
declare signext i32 @close(i32 signext)
declare i64 @pwrite(i32 signext, ptr, i64, i64)
declare ptr @mmap(ptr, i64, i32 signext, i32 signext, i32 signext, i64)
declare signext i32 @clock_gettime(i32 signext, ptr)
declare signext i32 @omp_get_level()
declare signext i32 @omp_get_max_threads()
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.usub.sat.i64(i64, i64)

define internal i64 @pydevmap.now() nounwind {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 signext 1, ptr %time) ; CLOCK_MONOTONIC
  %seconds = load i64, ptr %time
  %rest.at = getelementptr i64, ptr %time, i64 1
  %rest = load i64, ptr %rest.at
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %rest
  ret i64 %now
}

define internal ptr @pydevmap.map(ptr %region) nounwind cold noinline {
  %path = call ptr @secure_getenv(ptr @pydevmap.variable)
  %unset = icmp eq ptr %path, null
  br i1 %unset, label %off, label %describe
describe:
  %fields = load %pydevmap.region, ptr %region
  %name = extractvalue %pydevmap.region %fields, 1
  %text = extractvalue %pydevmap.region %fields, 2
  %length = extractvalue %pydevmap.region %fields, 3
  %folder = call i32 (ptr, i32, ...) @open(ptr %path, i32 signext 0)
  ; O_RDWR | O_CREAT, mode 0600. After a failure, the calls below fail too.
  %file = call i32 (i32, ptr, i32, ...) @openat(i32 signext %folder, ptr %name, i32 signext 66, i32 signext 384)
  %written = call i64 @pwrite(i32 signext %file, ptr %text, i64 %length, i64 32768)
  ; PROT_READ | PROT_WRITE, MAP_SHARED
  %tallies = call ptr @mmap(ptr null, i64 32768, i32 signext 3, i32 signext 1, i32 signext %file, i64 0)
  call i32 @close(i32 signext %file)
  call i32 @close(i32 signext %folder)
  %sized = icmp eq i64 %written, %length
  %mapped = icmp ne ptr %tallies, inttoptr (i64 -1 to ptr)
  %usable = and i1 %sized, %mapped
  br i1 %usable, label %on, label %off
on:
  ret ptr %tallies
off:
  ret ptr inttoptr (i64 1 to ptr)
}

; Returns the time, negated for the first call; or 0 for a call that is not timed.
define i64 @pydevmap.measure.start(ptr %region) nounwind noinline {
entry:
  ; A nested region's time belongs to the one around it.
  %level = call i32 @omp_get_level()
  %nested = icmp ne i32 %level, 0
  br i1 %nested, label %untimed, label %outermost
outermost:
  %known = load atomic ptr, ptr %region acquire, align 8
  %first = icmp eq ptr %known, null
  br i1 %first, label %attach, label %attached
attach:
  %mapped = call ptr @pydevmap.map(ptr %region)
  store atomic ptr %mapped, ptr %region release, align 8
  br label %attached
attached:
  %tallies = phi ptr [ %known, %outermost ], [ %mapped, %attach ]
  %off = icmp eq ptr %tallies, inttoptr (i64 1 to ptr)
  br i1 %off, label %untimed, label %timed
timed:
  %now = call i64 @pydevmap.now()
  %negated = sub i64 0, %now
  %start = select i1 %first, i64 %negated, i64 %now
  ret i64 %start
untimed:
  ret i64 0
}

define void @pydevmap.measure.stop(ptr %region, i64 %start, i64 %trips) nounwind noinline {
  %untimed = icmp eq i64 %start, 0
  br i1 %untimed, label %done, label %timed
timed:
  %now = call i64 @pydevmap.now()
  %first = icmp slt i64 %start, 0
  %negated = sub i64 0, %start
  %then = select i1 %first, i64 %negated, i64 %start
  %elapsed = sub i64 %now, %then
  %zeros = call i64 @llvm.ctlz.i64(i64 %trips, i1 false)
  %octave = call i64 @llvm.usub.sat.i64(i64 60, i64 %zeros)
  %step = lshr i64 %trips, %octave
  %base = mul i64 %octave, 8
  %bucket = add i64 %base, %step
  %half = zext i1 %first to i64
  %tallies = load atomic ptr, ptr %region acquire, align 8
  %calls = getelementptr [512 x %pydevmap.tally], ptr %tallies, i64 %half, i64 %bucket
  %nanoseconds = getelementptr i64, ptr %calls, i64 1
  %earlier = atomicrmw add ptr %calls, i64 1 monotonic
  atomicrmw add ptr %nanoseconds, i64 %elapsed monotonic
  %phase = urem i64 %earlier, 31
  %due = icmp eq i64 %phase, 0
  br i1 %due, label %sample, label %done
sample:
  %limit = call i32 @omp_get_max_threads()
  %threads = zext i32 %limit to i64
  %iterations = getelementptr i64, ptr %calls, i64 2
  %limits = getelementptr i64, ptr %calls, i64 3
  atomicrmw add ptr %iterations, i64 %trips monotonic
  atomicrmw add ptr %limits, i64 %threads monotonic
  br label %done
done:
  ret void
}
)";

/// The run-time code spells out Linux's constants and 64-bit types.
bool runsOn(const Triple &Target) {
  return Target.isOSLinux() && Target.isArch64Bit() && !Target.isX32() &&
         (Target.isX86() || Target.isAArch64() || Target.isRISCV() ||
          Target.isPPC64() || Target.isSystemZ() || Target.isLoongArch());
}

Error linkRuntime(Module &M) {
  // The parser refuses a context that drops names, as clang's does.
  LLVMContext &Context = M.getContext();
  bool DiscardsNames = Context.shouldDiscardValueNames();
  Context.setDiscardValueNames(false);
  SMDiagnostic Fault;
  std::unique_ptr<Module> Code = parseAssemblyString(Runtime, Fault, Context);
  Context.setDiscardValueNames(DiscardsNames);
  if (!Code)
    return createStringError(Fault.getMessage());
  Code->setTargetTriple(M.getTargetTriple());
  Code->setDataLayout(M.getDataLayout());
  if (Linker::linkModules(M, std::move(Code)))
    return createStringError("cannot link the timing code");
  for (StringRef Name : {Start, Stop})
    M.getFunction(Name)->setLinkage(GlobalValue::InternalLinkage);
  return Error::success();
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
      json::Object{{"format", Format},
                   {"source", asUTF8(Source)},
                   {"keeps_count", asUTF8(Region.KeepsCount.value_or(""))},
                   {"kernel", std::move(Reading)}});
  return Text;
}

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
                            GlobalValue::InternalLinkage, Fields,
                            "pydevmap.region");
}

void timeFork(CallInst &Fork, GlobalVariable &State, Value *Trips) {
  Module &M = *Fork.getModule();
  IRBuilder<> Builder(&Fork);
  if (!Trips)
    Trips = Builder.getInt64(UnknownTrips);
  Value *Started = Builder.CreateCall(M.getFunction(Start), &State);
  Builder.SetInsertPoint(Fork.getNextNode());
  Builder.SetCurrentDebugLocation(Fork.getDebugLoc());
  Builder.CreateCall(M.getFunction(Stop), {&State, Started, Trips});
}

} // namespace

Error instrumentRegions(Module &M, ArrayRef<Kernel> Kernels,
                        const KernelReader &Reader) {
  auto IsRegion = [](const Kernel &K) { return !K.Forks.empty(); };
  if (none_of(Kernels, IsRegion) || M.getFunction(Start))
    return Error::success();
  Triple Target(M.getTargetTriple());
  if (!runsOn(Target))
    return createStringError("-fdevmap=measure needs a 64-bit Linux target, "
                             "not " +
                             Target.str());
  if (Error Failure = linkRuntime(M))
    return Failure;
  for (const Kernel &Region : make_filter_range(Kernels, IsRegion)) {
    GlobalVariable *State = addRegionState(M, Region);
    for (CallBase *Fork : Region.Forks)
      if (auto *Call = dyn_cast<CallInst>(Fork))
        timeFork(*Call, *State, emitTripCount(Region, Reader, *Call));
  }
  return Error::success();
}

} // namespace pydevmap
