//===- PlainLoop.h - Whether a region may run with a smaller team ---------===//
//
// A region is plain if nothing in it can tell which iterations share a thread:
//   - nothing asks for an id or the team's size;
//   - only its worksharing loops and single blocks have effects;
//   - what they keep in private memory is made anew in each iteration;
//   - the only values that pass between iterations are scalar reductions.
// This is a shortcut, so the test is strict. It assumes that Summary.h has
// found no obstacle.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_OPENMP_SAFETY_PLAINLOOP_H
#define PYDEVMAP_OPENMP_SAFETY_PLAINLOOP_H

#include "openmp/regions/RegionBody.h"

namespace pydevmap {

struct Plainness {
  /// Why the region is not plain.
  std::optional<Refusal> Refused;
  /// False if another team may round otherwise, or if it counts on a promise.
  bool IsExact = true;
  bool UsesFloats = false;
};

/// Only a host's threads each have an errno. Code for a device is judged for a
/// move to the host.
enum class RunsOn { Host, BareMetal, Device };

Plainness judgePlainness(const RegionBody &Body, RunsOn Place);

} // namespace pydevmap

#endif
