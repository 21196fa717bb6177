//===- ClusterDemand.h - The demand on a PULP cluster ---------------------===//
//
// Its cores run in order and have no vectors, so cycles are counted as for the
// cluster_* features. They are also 32 bits wide: a 64-bit formula at the fork
// would cost more than a small region can gain.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_DIALECTS_OPENMP_CLUSTERDEMAND_H
#define PYDEVMAP_DIALECTS_OPENMP_CLUSTERDEMAND_H

#include "llvm/Analysis/LoopInfo.h"

namespace pydevmap {

/// Has the interface of CpuCosts.
class InOrderCosts {
public:
  explicit InOrderCosts(
      llvm::function_ref<uint64_t(const llvm::Loop &)> ConstantTrips)
      : ConstantTrips(ConstantTrips) {}

  double cycles(const llvm::Instruction &I, const llvm::Loop *L);
  double iteration(const llvm::Loop &L, double Cycles);

private:
  enum Follows { Nothing, Counter, Data };
  Follows follows(const llvm::Value *V, const llvm::Loop *L,
                  unsigned Depth = 0);

  llvm::function_ref<uint64_t(const llvm::Loop &)> ConstantTrips;
  llvm::DenseMap<std::pair<const llvm::Value *, const llvm::Loop *>, Follows>
      Known;
};

/// On a cluster, recomputes a size that was emitted before Fork in 32-bit
/// integers and floats, and leaves the old code dead. The result is 64 bits
/// wide still, and exact where floats can hold it.
llvm::Value *cheapenForCluster(llvm::Value *Size, llvm::Instruction &Fork);

} // namespace pydevmap

#endif
