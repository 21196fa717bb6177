//===- probe.h - The registers that csrc/simulator/Probes.h provides
//--------===//

#ifndef PYDEVMAP_RUNTIME_PROBE_H
#define PYDEVMAP_RUNTIME_PROBE_H

enum { ProbeBase = 0x1A10E000 };

/// Each is one word. Only ProbeTeam is read.
enum {
  ProbeIterations,
  ProbeDemand,
  ProbeStart,
  ProbeTeam,
  ProbeStop,
  ProbeRegisters
};

#endif
