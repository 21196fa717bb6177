//===- Examine.cpp - Find the ways in which a region may run --------------===//

#include "openmp/examine/Examine.h"
#include "ir/canonical/Flattener.h"
#include "machine/Machine.h"
#include "openmp/examine/RegionFacts.h"
#include "openmp/regions/Captures.h"
#include "openmp/regions/Regions.h"
#include "openmp/regions/Worksharing.h"
#include "openmp/safety/PlainLoop.h"
#include "openmp/work/Work.h"
#include "runtime/Assembly.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace pydevmap {
namespace {

using namespace PatternMatch;

/// Whether the body can be called with the arguments of each fork.
bool hasUsualForks(const Kernel &K) {
  const Function &Body = *K.Entry;
  auto IsUsual = [&](const CallBase *Fork) {
    return isa<CallInst>(Fork) &&
           forkOperandOf(Body.arg_size()) == Fork->arg_size() &&
           all_of(
               drop_begin(Body.args(), FirstCapturedParameter),
               [&](const Argument &Parameter) {
                 return argumentFor(*Fork, Parameter.getArgNo())->getType() ==
                        Parameter.getType();
               });
  };
  return !Body.isVarArg() && Body.arg_size() >= FirstCapturedParameter &&
         all_of(K.Forks, IsUsual) &&
         (K.Clauses.empty() || K.Forks.size() == 1) &&
         all_of(K.Clauses, [](const CallBase *Push) {
           return isa<CallInst>(Push) && Push->arg_size() == 3;
         });
}

/// Under `distribute`, libomp gives a team of one a stride that skips the rest
/// of such a loop.
bool hasChunksOfOne(const RegionBody &Body) {
  return any_of(Body.Shared, [](const SharedLoop &L) {
    return match(L.Marker->getArgOperand(MarkerSchedule),
                 m_SpecificInt(StaticChunks)) &&
           match(L.Marker->getArgOperand(MarkerChunk), m_One());
  });
}

class RegionExaminer final : public Examiner {
public:
  RegionExaminer(const Module &M, const Dialect &Language,
                 const SafetyOptions &Options, bool ForDevice)
      : Options(Options), Calls(M, Options), Functions(M, Calls, Options),
        Copier(M, Language,
               ExactCopies{[this](const Function &F) { return isRead(F); },
                           lowerWorksharingExactly}),
        Target(M.getTargetTriple()), ForDevice(ForDevice),
        IsHosted(machineOf(M).IsHosted && !ForDevice),
        HasThreadData(hasThreadData(M)) {}

  void examine(Kernel &K) override;

private:
  /// A shared library's own function is read, and the program checks that it
  /// was not replaced.
  bool isRead(const Function &F) {
    Effect Does = Calls.effectOf(F);
    return Does == Effect::Body || (Does == Effect::Linked &&
                                    !F.isDeclaration() && !F.isInterposable());
  }
  Plainness readCopy(Kernel &K, RegionFacts &Facts);
  void chooseWays(const Kernel &K, RegionFacts &Facts, Plainness Plain);

  const SafetyOptions &Options;
  Callees Calls;
  Summaries Functions;
  Flattener Copier;
  const Triple Target;
  const bool ForDevice, IsHosted, HasThreadData;
};

/// Finds the region's work too, since that needs the same copy.
Plainness RegionExaminer::readCopy(Kernel &K, RegionFacts &Facts) {
  Expected<Function *> Flat = Copier.flatten(*K.Entry);
  if (!Flat) {
    Facts.Work.Unknown.emplace(K.Forks.front(),
                               "not analysed: " + toString(Flat.takeError()),
                               MeasureRemedy);
    return {Refusal(nullptr, Facts.Work.Unknown->Cause, ForceRemedy)};
  }
  if (K.Forks.size() == 1)
    bindCapturedConstants(*K.Forks.front(), **Flat);
  Copier.simplify(**Flat);
  Facts.Examined = *Flat;
  RegionBody Body(**Flat, Calls, Copier);
  Plainness Plain = judgePlainness(Body, IsHosted    ? RunsOn::Host
                                         : ForDevice ? RunsOn::Device
                                                     : RunsOn::BareMetal);
  if (!Plain.Refused && !K.Offloads && isInTeams(*K.Entry) &&
      hasChunksOfOne(Body))
    Plain.Refused.emplace(nullptr,
                          "it has schedule(static, 1) inside a teams "
                          "construct, which libomp gets wrong on one thread",
                          "drop the chunk size from its schedule clause");
  if (!Plain.Refused && ForDevice)
    for (const Instruction &I : instructions(**Flat))
      if (Body.effectOf(I) == Effect::Body &&
          Functions
              .of(*functionBehind(
                  *Copier.original(cast<CallBase>(I).getCalledOperand())))
              .UsesTeam)
        Plain.Refused.emplace(&I, "a recursive call uses OpenMP", ForceRemedy);
  bool MayBeReplaced = any_of(Facts.Reach.Links, [](const auto &Link) {
    return !Link.first->isDeclaration();
  });
  Facts.Work = findWork(Body, K, Copier,
                        !Options.checks("early-read") ? EarlyReads::Unchecked
                        : MayBeReplaced               ? EarlyReads::OfVariables
                                        : EarlyReads::ThroughPointers);
  return Options.checks("plain") ? Plain : Plainness();
}

void RegionExaminer::chooseWays(const Kernel &K, RegionFacts &Facts,
                                Plainness Plain) {
  const Summary &Reach = Facts.Reach;
  std::optional<Refusal> &Refused = Facts.Refused;
  Facts.Kinds = Reach.kinds();
  if (!Reach.Found.empty())
    Refused = *Reach.Found.begin()->second;
  Facts.HasUsualForks = !K.Offloads && hasUsualForks(K);
  if (!Refused && !ForDevice && !Facts.HasUsualForks)
    Refused.emplace(nullptr, "its fork is not in a form that the check knows",
                    "compile it from its source");
  bool ChecksLinks = IsHosted && canReplayOn(Target);
  Facts.Replays = !Refused && ChecksLinks && !isInTeams(*K.Entry);
  Facts.IsPlain = !Refused && !Plain.Refused && Reach.Guarded.empty() &&
                  (ChecksLinks || Reach.Links.empty());
  Facts.Resizes = Facts.IsPlain && (Plain.IsExact || !IsHosted);
  Facts.UsesFloats = Plain.UsesFloats;

  std::optional<Refusal> &NotResizable = Facts.NotResizable = Refused;
  if (!NotResizable && !Reach.Guarded.empty())
    NotResizable = *Reach.Guarded.begin()->second;
  if (!NotResizable && !Reach.Links.empty()) {
    auto [Callee, Link] = Reach.Links.front();
    std::string Name = sourceName(Callee->getName());
    NotResizable.emplace(Link.At,
                         "it calls " + Name + ", which " +
                             (Callee->isDeclaration()
                                  ? "is opaque to this compile"
                                  : "the linker or the loader may replace"),
                         harmlessRemedy(Name));
    NotResizable->Callees = Facts.linkedCallees();
  }
  NotResizable = NotResizable ? NotResizable : Plain.Refused;
  for (const CallBase *Push : K.Clauses)
    if (kmpCall(*Push) == Kmp::PushThreads && !NotResizable) {
      NotResizable.emplace(Push, "the region has a num_threads clause",
                           "remove the clause, or pin it with \"force\": true");
      Facts.Resizes &= Facts.Replays;
    }
  if (!Facts.Replays && !Facts.Resizes)
    Refused = NotResizable.value_or(Refusal(
        nullptr, "another team may round otherwise, and it cannot be replayed",
        ForceRemedy));
  for (std::optional<Refusal> *Each : {&Refused, &NotResizable})
    if (*Each && !(*Each)->Line)
      (*Each)->locate(K.Forks.front());
}

void RegionExaminer::examine(Kernel &K) {
  auto Facts = std::make_shared<RegionFacts>();
  Facts->Copier = &Copier;
  K.Region = Facts;
  // A construct's own regions are examined one by one.
  if (!K.Offloads)
    Facts->Reach = Functions.ofRegion(*K.Entry, K.Name);
  chooseWays(K, *Facts, readCopy(K, *Facts));
  if (Facts->IsPlain && Facts->HasUsualForks && K.Forks.size() == 1)
    for (unsigned N = FirstCapturedParameter; N < K.Entry->arg_size(); ++N)
      if (Value *Given = argumentFor(*K.Forks[0], N);
          isOnlyCaptured(*Given) && count(K.Forks[0]->args(), Given) == 1)
        Facts->Unaliased.push_back(N);
  Facts->MayUseThreadData =
      HasThreadData && (Facts->Kinds || !Facts->Reach.Guarded.empty() ||
                        !Facts->Reach.Links.empty());
  if (Facts->Refused && !Facts->Kinds && !K.Offloads)
    Facts->Kinds = only(Obstacle::Unsupported);
  if (!Facts->Refused)
    erase_if(K.Reading.Doubts, [](const Reason &Doubt) {
      return Doubt.Kind == Reason::OpaqueCalls ||
             Doubt.Kind == Reason::TeamSize;
    });
}

} // namespace

std::unique_ptr<Examiner> regionExaminer(const Module &M,
                                         const Dialect &Language,
                                         const SafetyOptions &Options,
                                         bool ForDevice) {
  return std::make_unique<RegionExaminer>(M, Language, Options, ForDevice);
}

} // namespace pydevmap
