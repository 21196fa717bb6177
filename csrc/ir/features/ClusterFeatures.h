//===- ClusterFeatures.h - How a region's work divides among threads ------===//
//
// The team_* features, which the thread model turns into a cost for each
// count. They are totals for one run at nominal_iterations, on an in-order
// core:
//
//   shared, locked  cycles in worksharing loops, and those of them under a lock
//   accesses, floats, int_divisions, float_divisions, locks, chunks
//                   operations in those loops; a dynamic chunk is a lock
//   hot_bank        accesses to the busiest of 16 word-interleaved banks
//   busiest_N       the busiest thread's share of shared, in a team of N
//   heaviest        that share with a thread for each iteration, or 0 if the
//                   trip count is not constant
//   serial          cycles under single or master
//   repeated, repeated_locked, repeated_locks
//                   what every thread repeats, reductions included
//   barriers, loops barriers passed and worksharing loops entered
//   step_growth     the exponent with which those two grow with the iterations
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_FEATURES_CLUSTERFEATURES_H
#define PYDEVMAP_IR_FEATURES_CLUSTERFEATURES_H

#include "ir/features/FeatureList.h"

namespace pydevmap {

class Analyses;

void addClusterFeatures(const Analyses &A, FeatureValues &Features);

} // namespace pydevmap

#endif
