//===- probe.c - Measure regions on the simulated PULP cluster ------------===//

#include "probe.h"
#include "runtime.h"

#define PROBE(Register) ((volatile int32_t *)ProbeBase)[Register]

/// Returns the team to use, or 0 for the program's own.
int32_t probe_start(int32_t Description, int32_t Iterations, int32_t Demand) {
  PROBE(ProbeIterations) = Iterations;
  PROBE(ProbeDemand) = Demand;
  PROBE(ProbeStart) = Description;
  // A serial copy's work must not move out from between the two.
  __asm__ volatile("" ::: "memory");
  return PROBE(ProbeTeam);
}

void probe_stop(void) {
  __asm__ volatile("" ::: "memory");
  PROBE(ProbeStop) = 0;
}
