//===- ClusterFeatures.h - How a region's work divides among threads ------===//
//
// The team_* features, which the thread model turns into a cost for each
// count. docs/pulp-energy.md defines them.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_FEATURES_CLUSTERFEATURES_H
#define PYDEVMAP_IR_FEATURES_CLUSTERFEATURES_H

#include "ir/Facts.h"

namespace pydevmap {

class Analyses;

void addClusterFeatures(const Analyses &A, FeatureMap &Features);

} // namespace pydevmap

#endif
