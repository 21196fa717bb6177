//===- ClusterFeatures.h - How a region's work divides among threads ------===//
//
// The team_* features, which the thread model turns into a cost for each
// count. docs/pulp-energy.md defines them.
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
