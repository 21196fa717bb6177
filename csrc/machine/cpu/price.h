//===- price.h - What a call costs on a CPU -------------------------------===//

#ifndef PYDEVMAP_MACHINE_CPU_PRICE_H
#define PYDEVMAP_MACHINE_CPU_PRICE_H

#include "machine/work.h"

#include <stdint.h>

/// The most demand that one thread finishes before two would. Two threads save
/// half of the cycles, and pay ForkCycles for that.
static inline uint64_t serial_demand(uint64_t ForkCycles) {
  return 2 * ForkCycles;
}

#endif
