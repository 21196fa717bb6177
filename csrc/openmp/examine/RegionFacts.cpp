//===- RegionFacts.cpp - What may be changed about a region, and when -----===//

#include "openmp/examine/RegionFacts.h"
#include "decision/Text.h"
#include "ir/Dialect.h"
#include "machine/Machine.h"
#include "openmp/regions/Regions.h"
#include "openmp/work/ForkFormula.h"
#include "openmp/work/ForkValues.h"
#include "runtime/Assembly.h"

using namespace llvm;

namespace pydevmap {

std::vector<std::string> RegionFacts::linkedCallees() const {
  std::vector<std::string> Names;
  for (const GlobalValue *Callee : make_first_range(Reach.Links))
    Names.push_back(sourceName(Callee->getName()));
  return Names;
}

void describeRegion(Kernel &K) {
  const Machine &On = machineOf(*K.Entry->getParent());
  K.OnCluster = On.IsCluster;
  K.LacksFpu = On.lacksFpu(*K.Entry);
  if (!K.Region)
    return;
  const RegionFacts &Facts = *K.Region;
  const RegionWork &Work = Facts.Work;
  RegionDescription &Made = K.OfRegion.emplace();
  SourceNames Names(K, Facts.Copier);
  Made.Refused = Facts.Refused;
  Made.UnknownWork = Work.Unknown;
  Made.GuessesCalls = Work.GuessesCalls;
  Made.Iterations = formulaOf(Work.Items, Names);
  Made.Demand = formulaOf(Work.Demand, Names, Work.Items);
  Made.OnlyIf = formulaOf(Work.OnlyIf, Names);
  if (K.Offloads)
    return;
  if (isWithin(*K.Entry, "__omp_offloading_"))
    Made.Details["in_target"] = true;
  // The last share of a triangle takes twice the mean.
  if (Facts.canBeEvened())
    Made.Details["schedule"] = Work.Shares.IsDynamic   ? "coarser"
                               : Work.Shares.IsUnequal ? "even"
                                                       : "clock";
  else if (Work.Shares.IsUnequal && On.IsHosted)
    Made.Details["uneven"] =
        json::Object{{"lost", 0.5}, {"clause", "schedule(dynamic)"}};
  Made.Details["thread_data"] = Facts.MayUseThreadData;
  if (!Facts.Refused) {
    Made.NotResizable = Facts.NotResizable;
    Made.CanBeTimed =
        On.IsHosted &&
        canReplayOn(Triple(K.Entry->getParent()->getTargetTriple()));
    Made.Details["way"] = Facts.Resizes ? "resize" : "replay";
    Obstacles Guarded = 0;
    for (Obstacle Kind : make_first_range(Facts.Reach.Guarded))
      Guarded |= only(Kind);
    if (Guarded)
      Made.Details["guarded"] = namesOf(Guarded);
  }
  if (Facts.Kinds)
    Made.Details["obstacles"] = namesOf(Facts.Kinds);
  else if (!Facts.Refused && !Facts.Reach.Links.empty())
    Made.Details["linked"] =
        json::Array(map_range(Facts.linkedCallees(), asUTF8));
}

static Value *emitSize(Value *Size, const Kernel &K, CallBase &Fork) {
  return Size ? machineOf(*Fork.getModule())
                    .cheapen(emitAtFork(Size, Fork, *K.Region->Copier), Fork)
              : nullptr;
}

Value *emitTripCount(const Kernel &K, CallBase &Fork) {
  return emitSize(K.Region->Work.Items, K, Fork);
}

Value *emitDemand(const Kernel &K, CallBase &Fork) {
  return emitSize(K.Region->Work.Demand, K, Fork);
}

} // namespace pydevmap
