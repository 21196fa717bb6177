//===- Exports.cpp - What a file tells the other files of its program -----===//

#include "openmp/patch/Exports.h"
#include "ir/Operation.h"
#include "linking/Outline.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/patch/Redirect.h"
#include "openmp/regions/Regions.h"
#include "runtime/Assembly.h"
#include "runtime/CallRuntime.h"
#include "runtime/markers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// On a Fortran STOP, flang's library prints the flags that are raised.
constexpr StringLiteral FlagReaders =
    "fetestexcept fegetexceptflag fegetenv feholdexcept llvm.x86.sse.stmxcsr "
    "_FortranAStopStatement _FortranAStopStatementText";
/// In a region, these read or set what a worker keeps from region to region.
constexpr StringLiteral WorkerState =
    "fetestexcept fegetexceptflag fesetround fesetenv uselocale";
constexpr StringLiteral RuntimeSettings =
    "kmp_set_defaults kmp_set_library "
    "kmp_set_library_serial omp_pause_resource omp_pause_resource_all "
    "omp_pause_resource_ omp_pause_resource_all_";

constexpr StringLiteral ThreadStarters =
    "pthread_create thrd_create "
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_"
    "deleteIS1_EEPFvvE";

/// With --wrap=NAME, the linker sends the calls of NAME to this and NAME.
constexpr StringLiteral WrapperPrefix = "__wrap_";

SmallVector<Function *> usedAmong(Module &M, StringRef Names) {
  SmallVector<Function *> Used;
  for (StringRef Name : split(Names, ' '))
    if (Function *F = M.getFunction(Name); F && !F->use_empty())
      Used.push_back(F);
  return Used;
}

/// It takes the place of the weak declaration that code in this file may use.
GlobalVariable &defineShared(Module &M, const Twine &Name, Constant *Contents) {
  auto *Defined =
      new GlobalVariable(M, Contents->getType(), /*isConstant=*/true,
                         GlobalValue::WeakAnyLinkage, Contents);
  if (GlobalVariable *Declared = M.getNamedGlobal(Name.str())) {
    Declared->replaceAllUsesWith(Defined);
    Declared->eraseFromParent();
  }
  Defined->setName(Name);
  shareAcrossFiles(*Defined, GlobalValue::WeakAnyLinkage);
  return *Defined;
}

std::string linkName(const GlobalValue &Callee) {
  return GlobalValue::dropLLVMManglingEscape(Callee.getName()).str();
}

std::string summaryName(const GlobalValue &Callee) {
  return PYDEVMAP_SUMMARY_PREFIX + linkName(Callee);
}

/// A FunctionSummary and its calls. It names no callee itself: that would make
/// the link need a function whose only call is optimised away.
Constant *summaryOf(Module &M, const Summary &Reach, Constant *Read = nullptr,
                    Constant *Linked = nullptr) {
  IRBuilder<> B(M.getContext());
  Constant *Null = ConstantPointerNull::get(B.getPtrTy());
  SmallVector<Constant *> Fields = {Read ? Read : Null, Linked ? Linked : Null,
                                    B.getInt32(Reach.Traits),
                                    B.getInt32(Reach.Links.size())};
  for (const auto &[Callee, Link] : Reach.Links) {
    std::string Name = summaryName(*Callee);
    GlobalVariable *Other = M.getNamedGlobal(Name);
    if (!Other) {
      Other =
          new GlobalVariable(M, B.getInt8Ty(), /*isConstant=*/true,
                             GlobalValue::ExternalWeakLinkage, nullptr, Name);
      Other->setVisibility(GlobalValue::HiddenVisibility);
    }
    Fields.append({Other, B.getInt64(Link.Forbidden)});
  }
  return ConstantStruct::getAnon(Fields);
}

std::string outlineOf(Outline Made, const Summary &Reach = {}) {
  Made.Traits = Reach.Traits;
  Made.Kinds |= Reach.kinds();
  if (!Reach.Found.empty())
    Made.Cause = Reach.Found.begin()->second->placedCause();
  for (const auto &[Callee, Link] : Reach.Links)
    Made.Calls.push_back(
        {linkName(*Callee), sourceName(Callee->getName()), Link.Forbidden});
  return ".asciz \"" + Made.encode() + "\"\n";
}

} // namespace

bool canShareMarkers(const Module &M) {
  return Triple(M.getTargetTriple()).isOSLinux();
}

void Exports::read() {
  if (canReplayOn(Triple(M.getTargetTriple())))
    readFunctions();
  readMarkers();
}

void Exports::readFunctions() {
  for (GlobalValue &Each : concat<GlobalValue>(M.functions(), M.aliases())) {
    Function *Body = functionBehind(Each);
    // A file that calls an inline function has a copy of its own.
    if (!Body || Body->isDeclarationForLinker() ||
        Each.isDiscardableIfUnused() || isOutlined(*Body) ||
        Each.getName() == "main")
      continue;
    Summary Reach = Functions.of(*Body);
    if (Reach.UsesTeam && Each.hasWeakODRLinkage())
      Reach.Found.emplace(
          Obstacle::Unseen,
          std::make_shared<Refusal>(
              nullptr, "the linker may take another file's copy", ""));
    Exported.emplace_back(&Each, std::move(Reach));
  }
}

void Exports::addRegion(const Kernel &Region, bool IsPinned) {
  const RegionFacts &Facts = *Region.Region;
  if (Facts.Refused || Facts.Reach.Links.empty())
    return;
  Outline Made;
  Made.Is = IsPinned ? Outline::OfPinnedRegion : Outline::OfRegion;
  Made.Name = Region.Id;
  Made.Hash = Region.Hash;
  Outlines += outlineOf(Made, Facts.Reach);
}

void Exports::readMarkers() {
  // A region's summary trusts the library's names, such as operator new.
  bool ReplacesLibrary = any_of(Exported, [](const auto &Each) {
    const auto &[Defined, Reach] = Each;
    StringRef Name = Defined->getName();
    Name.consume_front(WrapperPrefix);
    std::optional<Effect> Named = effectByName(Name);
    // Only a tool takes the place of the OpenMP runtime's private functions.
    return Named && Named < Effect::Harmless && !isKmpCall(Name) &&
           (Reach.UsesTeam || !Reach.Found.empty() || !Reach.Links.empty());
  });
  bool UsesWorkerState =
      any_of(withCallers(usedAmong(M, WorkerState)),
             [](const Function *F) { return isOutlined(*F); });
  if (!usedAmong(M, FlagReaders).empty())
    Markers.push_back(MARKER_NAME(MARKER_READS_FLAGS));
  if (ReplacesLibrary || UsesWorkerState ||
      !usedAmong(M, RuntimeSettings).empty())
    Markers.push_back(MARKER_NAME(MARKER_NEEDS_THREADS));
  if (!usedAmong(M, ThreadStarters).empty())
    Markers.push_back(MARKER_NAME(MARKER_STARTS_THREADS));
  if (hasThreadData(M))
    Markers.push_back(MARKER_NAME(MARKER_HAS_THREAD_DATA));
}

void Exports::addSummary(GlobalValue &Function, const Summary &Reach) {
  Outline Made;
  Made.Name = linkName(Function);
  Outlines += outlineOf(Made, Reach);
  if (!Reach.Found.empty())
    return;
  llvm::Function *Body = functionBehind(Function);
  Entries.push_back(Body);
  bool IsChecked = mayBeReplaced(Function);
  // A local name for a body that the linker may discard would break the link.
  if (IsChecked && Body->hasComdat())
    return;
  Constant *Read = IsChecked ? GlobalAlias::create(GlobalValue::PrivateLinkage,
                                                   "pydevmap.body", Body)
                             : nullptr;
  defineShared(M, summaryName(Function),
               summaryOf(M, Reach, Read, IsChecked ? &Function : nullptr));
}

/// A summary that overrules the function's own, and fails the check.
void Exports::markAsWrapped(StringRef Symbol) {
  Outline Made;
  Made.Name = Symbol;
  Made.Kinds = only(Obstacle::Unseen);
  Made.Cause = "the linker may put a wrapper in its place";
  Outlines += outlineOf(Made);
  Constant *NoBody = ConstantExpr::getIntToPtr(
      ConstantInt::get(Type::getInt64Ty(M.getContext()), 1),
      PointerType::get(M.getContext(), 0));
  GlobalVariable &Defined = defineShared(M, PYDEVMAP_SUMMARY_PREFIX + Symbol,
                                         summaryOf(M, {}, NoBody));
  Defined.setComdat(nullptr);
  Defined.setLinkage(GlobalValue::ExternalLinkage);
}

void Exports::write() {
  if (!canShareMarkers(M))
    return;
  for (StringRef Name : Markers) {
    GlobalVariable &Marker = defineShared(
        M, Name, ConstantInt::get(Type::getInt8Ty(M.getContext()), 0));
    // A program and its libraries must see each other's.
    Marker.setVisibility(GlobalValue::DefaultVisibility);
    Marker.setDSOLocal(false);
  }
  for (const auto &[Function, Reach] : Exported)
    addSummary(*Function, Reach);
  for (const GlobalValue *Function : make_first_range(Exported))
    if (StringRef Name = Function->getName();
        Name.consume_front(WrapperPrefix) && Function->hasExternalLinkage())
      markAsWrapped(Name);
  if (canReplayOn(Triple(M.getTargetTriple())))
    planRedirection(M, Entries, Calls);
  if (!Outlines.empty())
    M.appendModuleInlineAsm(std::string(".pushsection ") + StrippedSection +
                            ",\"\",%progbits\n" + Outlines + ".popsection");
}

Value *emitCalleesCheck(IRBuilder<> &B, const Summary &Reach) {
  Module &M = *B.GetInsertBlock()->getModule();
  Constant *Root = summaryOf(M, Reach);
  return callRuntime(
      B, "callees_are_known",
      {new GlobalVariable(M, B.getInt32Ty(), /*isConstant=*/false,
                          GlobalValue::InternalLinkage, B.getInt32(0),
                          "pydevmap.verdict"),
       new GlobalVariable(M, Root->getType(), /*isConstant=*/true,
                          GlobalValue::PrivateLinkage, Root,
                          "pydevmap.callees")});
}

} // namespace pydevmap
