//===- ClusterFeatures.cpp - How a region's work divides among threads ----===//
//
// The region is sampled along each worksharing loop, which shows imbalance, and
// along the sequential loops round it, whose steps may change its bounds.
//
//===----------------------------------------------------------------------===//

#include "ir/features/ClusterFeatures.h"
#include "ir/Markers.h"
#include "ir/features/ClusterCosts.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"

#include <cmath>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxTeam = 8;
constexpr unsigned InnerSamples = 16, OuterSamples = 8;
/// A larger region is sampled once, so that its time stays in proportion.
constexpr unsigned MaxSampledInstructions = 2000;
constexpr double MaxRuns = 1e24;
/// Searches, sparse rows and convergence inside one iteration are mostly short.
constexpr double TripsThatDataDecide = 8;

using Runs = DenseMap<const BasicBlock *, double>;

bool holdsWorksharing(const LoopNest &Nest, const Loop *L) {
  return any_of(Nest.Worksharing,
                [L](const WorksharingLoop &W) { return L->contains(W.Loop); });
}

/// Whether Block is the only way into some worksharing loop.
bool guardsWorksharing(const LoopNest &Nest, const BasicBlock *Block) {
  return Block->getSinglePredecessor() &&
         any_of(Nest.Worksharing, [&](const WorksharingLoop &W) {
           return Nest.Tree.dominates(Block, W.Loop->getHeader());
         });
}

/// The successor that a branch takes at a sample, or null if data decide.
const BasicBlock *takenSuccessor(const LoopNest &Nest, const Sample &At,
                                 const BasicBlock &Block) {
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  if (!Branch || !Branch->isConditional())
    return nullptr;
  auto *Test = dyn_cast<ICmpInst>(Branch->getCondition());
  if (!Test)
    return nullptr;
  auto *Tested = dyn_cast<Instruction>(Test->getOperand(0));
  if (Tested && electsOneThread(*Tested))
    return Branch->getSuccessor(Test->getPredicate() == ICmpInst::ICMP_EQ);
  Dependence On = Nest.dependence(Test);
  // Nominal sizes make `first < last` false, and would leave the team no work.
  if (On.OnParameter && !On.OnData) {
    bool IfTrue = guardsWorksharing(Nest, Branch->getSuccessor(0));
    if (IfTrue != guardsWorksharing(Nest, Branch->getSuccessor(1)))
      return Branch->getSuccessor(!IfTrue);
  }
  // A nominal size says nothing about a test such as `mode == 2`.
  if (On.OnData || (On.OnParameter && Test->isEquality()))
    return nullptr;
  return Branch->getSuccessor(!At.value(Test));
}

/// Sets how often each block of L runs. Paths that data choose are equally
/// likely, and a loop is left only when its trips are done.
void countRuns(const LoopNest &Nest, const Sample &At, const Loop *L,
               double Entries, Runs &Counts) {
  ArrayRef<BasicBlock *> Members = Nest.members(L);
  double Trips = L ? At.loop(L).Trips : 1;
  if (L && At.loop(L).Bound.OnData && !holdsWorksharing(Nest, L))
    Trips = std::min(Trips, TripsThatDataDecide);
  Counts[Members.front()] = std::min(Entries * Trips, MaxRuns);
  for (BasicBlock *Block : Members) {
    double Arrivals = Counts.lookup(Block);
    SmallVector<BasicBlock *, 2> Next;
    const BasicBlock *Taken = nullptr;
    if (const Loop *Child = Nest.childHolding(L, Block)) {
      countRuns(Nest, At, Child, Arrivals, Counts);
      Child->getUniqueExitBlocks(Next);
    } else {
      append_range(Next, successors(Block));
      Taken = takenSuccessor(Nest, At, *Block);
    }
    erase_if(Next, [&](const BasicBlock *To) {
      return (L && !L->contains(To)) ||
             isa<UnreachableInst>(To->getTerminator());
    });
    if (is_contained(Next, Taken))
      erase_if(Next, [&](const BasicBlock *To) { return To != Taken; });
    for (const BasicBlock *To : Next)
      if (To != Members.front())
        Counts[To] += Arrivals / Next.size();
  }
}

/// One worksharing loop at one step of the loops round it.
struct Profile {
  double Trips = 1, Entries = 0;
  /// The cycles of equal slices of the iterations, over all entries.
  SmallVector<double, InnerSamples> Slices;

  /// The cycles from one fraction of the iterations to another.
  double between(double From, double To) const {
    double Cycles = 0, Count = Slices.size();
    for (unsigned S = 0; S < Count; ++S)
      Cycles += Slices[S] * std::max(0.0, std::min(To * Count, S + 1.0) -
                                              std::max(From * Count, 1.0 * S));
    return Cycles;
  }
};

class TeamAnalysis {
public:
  TeamAnalysis(const Analyses &A, Code As);

  void addParts(Feature Family, FeatureValues &Features) const;
  void addTo(FeatureValues &Features) const;

private:
  bool isUneven() const;
  bool isSetAtRunTime(const Loop &L) const;
  Sample sampleAt(double Outer, double Inner) const;
  void sampleStep(double Outer, unsigned Slices, double Weight);
  void chargeDispatches(bool IsGuided, double ChunkCount, double Entries);
  void divide(const WorksharingLoop &W, const Profile &P);

  const Analyses &A;
  const LoopNest &Nest;
  const BlockDemands Demands;
  Demand Total;
  /// The cycles of the busiest thread, by team size. [0] is for a thread an
  /// iteration.
  std::array<double, MaxTeam + 1> Busiest = {};
  double Chunks = 0;
};

TeamAnalysis::TeamAnalysis(const Analyses &A, Code As)
    : A(A), Nest(A.Nest), Demands(estimateDemands(A, As)) {
  bool IsSmall = Nest.F.getInstructionCount() <= MaxSampledInstructions;
  bool Repeats = any_of(Nest.Worksharing, [&](const WorksharingLoop &W) {
    return A.runs(W.Loop->getParentLoop()) > 1;
  });
  unsigned Steps = IsSmall && Repeats ? OuterSamples : 1;
  unsigned Slices = IsSmall && isUneven() ? InnerSamples : 1;
  for (unsigned Step = 0; Step < Steps; ++Step)
    sampleStep((Step + 0.5) / Steps, Slices, 1.0 / Steps);
}

/// Whether some iteration's number steers the code inside it.
bool TeamAnalysis::isUneven() const {
  return any_of(Nest.Order, [&](const BasicBlock *Block) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    const Loop *Shared = worksharingLoopOf(Nest, Block);
    if (!Branch || !Branch->isConditional() || !Shared ||
        Shared->isLoopExiting(Block))
      return false;
    Dependence On = Nest.dependence(Branch->getCondition());
    return On.OnItem && !On.OnData;
  });
}

bool TeamAnalysis::isSetAtRunTime(const Loop &L) const {
  Dependence Bound = A.Nominal.loop(&L).Bound;
  return Bound.OnParameter || Bound.OnData;
}

Sample TeamAnalysis::sampleAt(double Outer, double Inner) const {
  return Sample(
      Nest, {A.Parameter, {}, [=](const Loop &L, int64_t Trips) -> int64_t {
               if (Nest.isWorksharing(&L))
                 return Inner * Trips;
               return holdsWorksharing(Nest, &L) ? Outer * Trips : Trips / 2;
             }});
}

void TeamAnalysis::sampleStep(double Outer, unsigned Slices, double Weight) {
  std::vector<Profile> Profiles(Nest.Worksharing.size());
  for (unsigned Slice = 0; Slice < Slices; ++Slice) {
    Sample At = sampleAt(Outer, (Slice + 0.5) / Slices);
    Runs Counts;
    countRuns(Nest, At, nullptr, Weight / Slices, Counts);
    for (const BasicBlock *Block : Nest.Order)
      if (auto Found = Demands.find(Block); Found != Demands.end())
        Total.add(Found->second, Counts.lookup(Block));
    for (auto [W, P] : zip(Nest.Worksharing, Profiles)) {
      P.Trips = At.loop(W.Loop).Trips;
      P.Entries += Counts.lookup(W.Loop->getHeader()) / P.Trips;
      double &Cycles = P.Slices.emplace_back();
      for (const BasicBlock *Block : W.Loop->blocks())
        Cycles += Demands.lookup(Block)[Demand::Shared] * Counts.lookup(Block);
    }
  }
  for (auto [W, P] : zip(Nest.Worksharing, Profiles))
    divide(W, P);
}

/// A thread asks for each chunk under a lock, and once more to learn that none
/// is left. Under guided, each round of the team halves what is left.
void TeamAnalysis::chargeDispatches(bool IsGuided, double ChunkCount,
                                    double Entries) {
  constexpr double DispatchCycles = 24;
  double Requests = IsGuided ? 0 : ChunkCount * Entries;
  Total[Demand::RepeatedLocks] +=
      Entries * (IsGuided ? 1 + std::log(ChunkCount) : 1);
  Total[Demand::Locks] += Requests;
  Total[Demand::Locked] += Requests * DispatchCycles;
  Total[Demand::Shared] += Requests * DispatchCycles;
}

void TeamAnalysis::divide(const WorksharingLoop &W, const Profile &P) {
  auto Operand = [&](unsigned N) {
    return A.Nominal.value(W.Marker->getArgOperand(N));
  };
  // Whole iterations matter only where their number is the real one.
  bool IsExact = !isSetAtRunTime(*W.Loop);
  auto RoundUp = [&](double X) { return IsExact ? std::ceil(X) : X; };
  double Chunk = std::clamp<double>(Operand(MarkerChunk), 1, P.Trips);
  double ChunkCount = RoundUp(P.Trips / Chunk), Cycles = P.between(0, 1);
  int64_t Policy = Operand(MarkerSchedule);
  bool InBlocks =
      Policy != StaticChunks && Policy != Dynamic && Policy != Guided;
  if (Policy == StaticChunks)
    Chunks += ChunkCount * P.Entries;
  else if (!InBlocks)
    chargeDispatches(Policy == Guided, ChunkCount, P.Entries);

  if (IsExact)
    Busiest[0] += *max_element(P.Slices) * P.Slices.size() / P.Trips;
  for (unsigned Team = 1; Team <= MaxTeam; ++Team) {
    double Most =
        InBlocks ? 0 : Cycles * RoundUp(ChunkCount / Team) / ChunkCount;
    double Share = RoundUp(P.Trips / Team) / P.Trips;
    for (unsigned Thread = 0; InBlocks && Thread < Team; ++Thread)
      Most = std::max(Most, P.between(Thread * Share, (Thread + 1) * Share));
    Busiest[Team] += Most;
  }
}

void TeamAnalysis::addParts(Feature Family, FeatureValues &Features) const {
  static constexpr const char *Names[Demand::FirstBank] = {
      "shared",          "locked",   "accesses", "floats",   "int_divisions",
      "float_divisions", "locks",    "serial",   "repeated", "repeated_locked",
      "repeated_locks",  "barriers", "loops"};
  for (auto [Part, Name] : enumerate(Names))
    Features.member(Family, Name) = Total[Part];
}

void TeamAnalysis::addTo(FeatureValues &Features) const {
  addParts(Feature::TeamPart, Features);
  Features[Feature::TeamHotBank] = *std::max_element(
      Total.Parts.begin() + Demand::FirstBank, Total.Parts.end());
  Features[Feature::TeamChunks] = Chunks;

  auto ShareOf = [&](unsigned Team) {
    return Busiest[1] > 0 ? Busiest[Team] / Busiest[1] : 1;
  };
  Features[Feature::TeamHeaviest] = ShareOf(0);
  for (unsigned Team = 2; Team <= MaxTeam; ++Team)
    Features.member(Feature::TeamBusiestN, std::to_string(Team)) =
        ShareOf(Team);

  const WorksharingLoop *Main = A.mainLoop();
  bool Scales = Main && isSetAtRunTime(*Main->Loop);
  double StepGrowth = 0;
  for (const Loop *L = Scales ? Main->Loop->getParentLoop() : nullptr; L;
       L = L->getParentLoop())
    StepGrowth +=
        A.Nominal.loop(L).Bound.OnParameter && A.Nominal.loop(L).Trips > 1;
  Features[Feature::TeamStepGrowth] = StepGrowth;
}

} // namespace

void addClusterFeatures(const Analyses &A, FeatureValues &Features) {
  TeamAnalysis AsWritten(A, Code::AsWritten);
  AsWritten.addTo(Features);
  // The dialect knows the target, and whether there is a demand.
  Features[Feature::ByDemand] = 0;
  if (changesWhenCompiled(A.Nest))
    TeamAnalysis(A, Code::Compiled).addParts(Feature::ClusterPart, Features);
  else
    AsWritten.addParts(Feature::ClusterPart, Features);
}

} // namespace pydevmap
