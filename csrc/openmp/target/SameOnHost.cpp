//===- SameOnHost.cpp - Show that a target construct may run on the host --===//

#include "openmp/target/SameOnHost.h"
#include "ir/Operation.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/examine/Examine.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/regions/Regions.h"
#include "openmp/target/MappedAccesses.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

/// Clang wraps the launch in a task for nowait, depend and thread_limit.
bool isInTask(const Function &F) { return isWithin(F, "omp_task_entry"); }

/// A call with no body here that does the same on both sides.
bool isPortable(const Function &F) {
  StringRef Name = F.getName();
  return F.isIntrinsic()
             ? !F.isTargetIntrinsic()
             : isMathOfC(Name) || isKmpCall(Name) ||
                   Name.starts_with("__atomic_") ||
                   is_contained({"__assert_fail", "abort", "__cxa_begin_catch",
                                 "_ZSt9terminatev"},
                                Name);
}

class ConstructExaminer final : public Examiner {
public:
  ConstructExaminer(const Module &M, const Dialect &Language,
                    const SafetyOptions &Options)
      : Options(Options),
        OfWhole(regionExaminer(M, Language, Options, /*ForDevice=*/true)),
        OfRegions(regionExaminer(M, *Language.Extends, Options,
                                 /*ForDevice=*/true)) {}

  void examine(Kernel &K) override;

private:
  void refuse(StringRef Check, const Instruction &At, const Twine &Cause,
              StringRef Remedy = "");
  void adopt(const std::optional<Refusal> &OfTeam);
  void checkClauses(const Launch &Started);
  void checkUse(const Instruction &I, GlobalValue &Used);
  void checkCode(const Kernel &K);

  const SafetyOptions &Options;
  std::unique_ptr<Examiner> OfWhole, OfRegions;
  std::optional<Refusal> First;
  /// Why each level of the construct depends on its team, if it does.
  std::vector<std::optional<Refusal>> Teams;
};

void ConstructExaminer::refuse(StringRef Check, const Instruction &At,
                               const Twine &Cause, StringRef Remedy) {
  if (!First && Options.checks(Check))
    First.emplace(
        &At, Cause.str(),
        (Remedy + (Remedy.empty() ? "" : ", or ") + HostRemedy).str());
}

/// The host has other numbers of teams and threads than the device.
void ConstructExaminer::adopt(const std::optional<Refusal> &OfTeam) {
  if (First || !OfTeam)
    return;
  First = OfTeam;
  First->Remedy = HostRemedy;
}

void ConstructExaminer::checkClauses(const Launch &Started) {
  CallBase &Call = *Started.Call;
  if (!match(Call.getArgOperand(LaunchDevice), PatternMatch::m_AllOnes()))
    refuse("chosen", Call, "it has a device clause", "remove the clause");
  if (count_if(Started.HostVersion->users(),
               [](const User *U) { return isa<CallBase>(U); }) > 1)
    refuse("chosen", Call, "it has an if clause", "remove the clause");
  if (isInTask(*Call.getFunction()) || calleeName(Call) != LaunchCall)
    refuse("chosen", Call,
           "it runs as a task, as with a nowait or a depend clause");
  if (Started.HasMapper)
    refuse("unmapped", Call, "it maps data through a mapper");
  if (any_of(Started.Items,
             [](const MappedItem &Item) { return Item.has(MapPresent); }))
    refuse("chosen", Call, "it requires its data to be present on the device");
}

void ConstructExaminer::checkUse(const Instruction &I, GlobalValue &Used) {
  std::string Name = sourceName(Used.getName());
  if (auto *Variable = dyn_cast<GlobalVariable>(&Used)) {
    if (!Variable->isConstant() && !Used.getName().contains("gomp_critical"))
      refuse("declared", I,
             "it uses " + Name + ", of which the device has its own copy");
  } else if (StringRef(Name).starts_with("omp_") ||
             Used.getName().contains("$ompvariant")) {
    refuse("place", I,
           "it calls " + StringRef(Name).split('$').first +
               ", and so can tell where it runs");
  } else if (auto *F = dyn_cast<Function>(&Used);
             !F ||
             ((F->isDeclaration() || F->isInterposable()) && !isPortable(*F))) {
    refuse("place", I, "it calls " + Name + ", which may differ on the device");
  }
}

/// Looks at the source's own functions, where no use has been folded away.
void ConstructExaminer::checkCode(const Kernel &K) {
  SmallSetVector<Function *, 8> Reached;
  Reached.insert(K.Entry);
  for (unsigned Next = 0; Next < Reached.size() && !First; ++Next) {
    Function &F = *Reached[Next];
    for (Instruction &I : instructions(F)) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (Call && !isa<GlobalValue>(Call->getCalledOperand()))
        refuse("place", I, "it has assembly, or calls through a pointer");
      SmallVector<Value *> Parts(I.operands());
      while (!Parts.empty()) {
        Value *Part = Parts.pop_back_val()->stripPointerCastsAndAliases();
        if (auto *Used = dyn_cast<GlobalValue>(Part))
          checkUse(I, *Used);
        else if (isa<ConstantExpr>(Part))
          append_range(Parts, cast<User>(Part)->operands());
        if (auto *Callee = dyn_cast<Function>(Part))
          Reached.insert(Callee);
      }
      if (Function *Body = kmpCall(I) == Kmp::Fork ? forkedBy(I) : nullptr) {
        Kernel Region(*K.Language->Extends, *Body, F, 0);
        Region.Forks = {Call};
        OfRegions->examine(Region);
        // A call that can tell where it runs gives the better reason.
        Teams.push_back(Region.Region->NotResizable);
      }
    }
  }
}

void ConstructExaminer::examine(Kernel &K) {
  Launch Started = Launch::of(*K.Entry);
  First.reset();
  Teams.clear();
  checkClauses(Started);
  if (!Started.Fallback) {
    auto Unread = std::make_shared<RegionFacts>();
    Unread->Refused.emplace(
        Started.Call,
        First ? First->Cause : "its launch was optimised before it was read",
        First ? "it stays as it was written" : "compile it from its source");
    K.Region = Unread;
    return;
  }
  OfWhole->examine(K);
  auto Facts = std::make_shared<RegionFacts>(*K.Region);
  checkCode(K);
  if (Facts->Examined)
    checkMappedAccesses(*Facts->Examined, Started,
                        [&](auto &&...Arguments) { refuse(Arguments...); });
  // With no teams, one thread runs all that is outside the parallel regions.
  if (teamsOf(*K.Entry) || !Facts->Examined)
    Teams.push_back(Facts->NotResizable);
  for (const std::optional<Refusal> &Each : Teams)
    adopt(Each);
  if (First && !First->Line)
    First->locate(Started.Fallback);
  Facts->Refused = First;
  K.Region = Facts;
  // The features count more closely than the formula does.
  if (isa_and_nonnull<Constant>(Facts->Work.Demand) && !Facts->Work.Unknown &&
      K.Known.count("iterations") && K.Canonical)
    K.Known["demand"] = std::min(
        K.Reading.Features["work"] * K.Known["iterations"], double(1ull << 62));
}

} // namespace

std::unique_ptr<Examiner> constructExaminer(const Module &M,
                                            const Dialect &Language,
                                            const SafetyOptions &Options) {
  return std::make_unique<ConstructExaminer>(M, Language, Options);
}

} // namespace pydevmap
