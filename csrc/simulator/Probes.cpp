//===- Probes.cpp - Counts by parallel region -----------------------------===//

#include "simulator/Probes.h"

#include "simulator/Error.h"

#include <cstring>

using namespace pydevmap::cluster;

static void add(Reading &Sum, const Reading &More) {
  static_assert(std::has_unique_object_representations_v<Reading>);
  std::array<uint64_t, sizeof(Reading) / sizeof(uint64_t)> Totals, Terms;
  std::memcpy(Totals.data(), &Sum, sizeof Sum);
  std::memcpy(Terms.data(), &More, sizeof More);
  for (size_t I = 0; I < Totals.size(); ++I)
    Totals[I] += Terms[I];
  std::memcpy(static_cast<void *>(&Sum), Totals.data(), sizeof Sum);
}

void Probes::access(uint32_t Offset, uint32_t &Value, const Meter &Counted,
                    Cycle Now) {
  switch (Offset / 4) {
  case ProbeIterations:
    Iterations = Value;
    return;
  case ProbeDemand:
    Demand = Value;
    return;
  case ProbeStart:
    if (Depth++ == 0) {
      Open = {Value, Iterations, Demand};
      Start = Counted.read(Now);
    }
    return;
  case ProbeTeam:
    Value = Depth == 1 && Given.count(Open) ? Given.at(Open) : 0;
    return;
  default:
    if (Depth == 0 || --Depth || !Counted.inKernel())
      return;
    ForkTally &Tally = Tallies[Open];
    ++Tally.Calls;
    add(Tally.Sum.Start, Start);
    add(Tally.Sum.End, Counted.read(Now));
    if (Tallies.size() > MaxTallies)
      throw Error("its regions run at more than " + std::to_string(MaxTallies) +
                  " sizes, which is the limit");
  }
}
